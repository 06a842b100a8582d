"""A checkpoint folder: `config.json`, `model.safetensors` and `tokenizer.json`. None of them holds code."""

from dataclasses import asdict, dataclass
from pathlib import Path

import pydantic
import safetensors.torch
import torch
from tokenizers import Tokenizer

from vlnce_lgk.errors import BadFileError, MissingDataError
from vlnce_lgk.files import atomic, files_hash, read_json, write_json
from vlnce_lgk.planner.config import AgentConfig
from vlnce_lgk.planner.network import Planner

FORMAT = 1
CONFIG, WEIGHTS, TOKENIZER = FILES = "config.json", "model.safetensors", "tokenizer.json"
WAYPOINTS = "waypoints"
"""An optional subfolder with the learned waypoint predictor that the weights were trained with."""


@dataclass(frozen=True)
class Checkpoint:
    config: AgentConfig
    planner: Planner
    tokenizer: Tokenizer

    def __post_init__(self) -> None:
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(min(self.config.max_tokens, self.config.planner.text_positions))

    def save(self, folder: Path, dtype: torch.dtype = torch.float32) -> None:
        """Write the three files. The configuration comes last, and marks the folder as whole."""
        weights = {key: value.to("cpu", dtype) for key, value in self.planner.state_dict().items()}
        with atomic(folder / WEIGHTS) as partial:
            partial.write_bytes(safetensors.torch.save(weights))
        with atomic(folder / TOKENIZER) as partial:
            partial.write_text(self.tokenizer.to_str(), encoding="utf-8")
        write_json(folder / CONFIG, {"format": FORMAT, **asdict(self.config)}, indent=2)

    @classmethod
    def load(cls, folder: Path) -> "Checkpoint":
        """Load strictly, in float32, on the CPU, in evaluation mode."""
        config = load_config(folder)
        with torch.device("meta"):
            planner = Planner(config.planner)
        try:
            # Copied, since mapped tensors change with their file, and MKL rounds by their alignment.
            mapped = safetensors.torch.load_file(folder / WEIGHTS)
            weights = {key: value.to(torch.float32, copy=True) for key, value in mapped.items()}
            planner.load_state_dict(weights, assign=True)
        except (safetensors.SafetensorError, RuntimeError) as error:
            cause = " ".join(str(error).split())[:300]
            raise BadFileError(f"{folder / WEIGHTS} is damaged or does not fit {CONFIG}: {cause}") from None
        if broken := [key for key, value in weights.items() if not value.sum().isfinite()]:
            raise BadFileError(f"{folder / WEIGHTS} is damaged: {broken[0]} is not finite.")
        try:
            tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
        except Exception as error:  # the only class that `tokenizers` raises
            raise BadFileError(f"{folder / TOKENIZER} is not a tokenizer: {error}") from None
        if tokenizer.get_vocab_size() > config.planner.vocabulary:
            raise BadFileError(
                f"{folder / TOKENIZER} has more words than the planner. It is another model's."
            )
        return cls(config, planner.eval(), tokenizer)


def load_config(folder: Path) -> AgentConfig:
    if missing := [name for name in FILES if not (folder / name).is_file()]:
        raise MissingDataError(f"{folder} is not a checkpoint: it lacks {', '.join(missing)}.")
    stored = read_json(folder / CONFIG)
    if not isinstance(stored, dict) or stored.pop("format", None) != FORMAT:
        raise BadFileError(
            f"{folder / CONFIG} is not of format {FORMAT}. A later release may have written it."
        )
    try:
        return pydantic.TypeAdapter(AgentConfig).validate_python(stored)
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        raise BadFileError(
            f"{folder / CONFIG}: {'.'.join(map(str, first['loc']))}: {first['msg']}."
        ) from None


def checkpoint_hash(folder: Path) -> str:
    """Covers the weights, the configuration, the tokenizer and any waypoint predictor."""
    return files_hash([*(folder / name for name in FILES), *sorted((folder / WAYPOINTS).glob("*"))])
