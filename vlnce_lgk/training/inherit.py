"""Which of a recipe's agent settings hold when training starts from a checkpoint."""

from collections.abc import Sequence
from dataclasses import fields, is_dataclass, replace
from typing import TYPE_CHECKING, Any

from vlnce_lgk.errors import MismatchError, UserError
from vlnce_lgk.planner.config import AgentConfig

if TYPE_CHECKING:  # the command line compares settings before it needs PyTorch
    from vlnce_lgk.planner.checkpoint import Checkpoint

_ADJUSTABLE = (
    "planner.dropout",
    "planner.feature_dropout",
    "map.",
    "perception.knowledge",  # where the base lies; its fingerprint is still checked
    "landmarks",
    "max_tokens",
    "max_decisions",
)
"""Prefixes of the settings that can change under trained weights."""


def settings(config: Any, prefix: str = "") -> dict[str, Any]:
    """Nested dataclasses' values, under names such as `planner.dropout`."""
    if not is_dataclass(config):
        return {prefix[:-1]: config}
    parts = (settings(getattr(config, field.name), f"{prefix}{field.name}.") for field in fields(config))
    return {name: value for part in parts for name, value in part.items()}


def inherit(parent: "Checkpoint", agent: AgentConfig, names: Sequence[str]) -> "Checkpoint":
    """The parent with the named settings of `agent`. One that its weights contradict is refused."""
    from vlnce_lgk.planner.network import Planner

    wanted, own, config = settings(agent), settings(parent.config), parent.config
    for name in names:
        if name not in wanted:
            raise UserError(f"--over-init: the agent has no setting {name!r}. Write as in planner.dropout.")
        if wanted[name] == own.get(name):
            continue
        if name not in own or not name.startswith(_ADJUSTABLE):
            raise MismatchError(
                f"This run asks for agent.{name} = {wanted[name]}, but the weights of --init were made for "
                f"{own.get(name, 'another')}. Start from a checkpoint with that setting, or from none."
            )
        config = _with(config, name, wanted[name])
    planner = parent.planner
    if config.planner != parent.config.planner:
        planner = Planner(config.planner).eval()
        planner.load_state_dict(parent.planner.state_dict())
    return replace(parent, config=config, planner=planner)


def _with(config: Any, name: str, value: Any) -> Any:
    first, _, rest = name.partition(".")
    return replace(config, **{first: _with(getattr(config, first), rest, value) if rest else value})
