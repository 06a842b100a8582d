"""Tells the released files apart by their content, and joins them into one folder."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer
from torch import Tensor

from vlnce_lgk.errors import BadFileError, MismatchError, MissingDataError, UserError
from vlnce_lgk.files import atomic
from vlnce_lgk.perception.clip import model_file
from vlnce_lgk.planner.checkpoint import TOKENIZER, WAYPOINTS, Checkpoint
from vlnce_lgk.tasks.episodes import ContinuousTask
from vlnce_lgk.training.released import pickles
from vlnce_lgk.training.released.planners import TOKENIZERS, XLM_R, convert_planner
from vlnce_lgk.training.released.source import Source
from vlnce_lgk.training.released.waypoints import convert_predictor, untrained_predictor
from waypoint.learned import LearnedPredictor

PLANNER, PREDICTOR, ENCODER = "planner", "waypoint predictor", "depth encoder"

_DDPPO_ENCODER = "actor_critic.net.visual_encoder."
_TASK_IN_NAME: dict[str, ContinuousTask] = {"hfov90": "r2r-ce", "hfov63": "rxr-ce"}


def import_files(
    paths: Sequence[Path], out: Path, task: ContinuousTask | None = None, tokenizer: str | None = None
) -> str:
    """Write a checkpoint's folder or, with no planner among the files, a predictor's. Says what it wrote."""
    if out.is_file() or any(out.glob("*")):
        raise UserError(f"{out} exists already. Choose another --out, or delete it.")
    sources: dict[str, Source] = {}
    for path in paths:
        part, source = _open(path)
        if part in sources:
            raise UserError(f"{sources[part].origin} and {path} each hold a {part}. Give one.")
        sources[part] = source

    checkpoint = None
    if PLANNER in sources:
        checkpoint, own_encoder = _checkpoint(sources[PLANNER], tokenizer)
        if own_encoder.tensors:
            sources.setdefault(ENCODER, own_encoder)
        planner = checkpoint.config.planner
        if planner.depth_features:
            task = task or ("rxr-ce" if TOKENIZERS[planner.vocabulary] == XLM_R else "r2r-ce")
        elif len(sources) > 1:
            raise UserError(
                "DUET runs on graphs, with no waypoint predictor or depth encoder. Give it alone."
            )
    # ETPNav's planner reads the features of the predictor's encoder, so it cannot run without one.
    needs_predictor = checkpoint is None or checkpoint.config.planner.depth_features
    predictor = _predictor(sources, task) if needs_predictor else None

    with atomic(out) as partial:
        if checkpoint:
            checkpoint.save(partial)
        if predictor:
            predictor.save(partial / WAYPOINTS if checkpoint else partial)
    lines = [f"{part}: {source.origin}" for part, source in sources.items()] + [f"Wrote {out}."]
    if set(sources) == {ENCODER}:
        lines.append("The predictor around the encoder is untrained: `vlnce-lgk waypoint train --start` it.")
    return "\n".join(lines)


def _open(path: Path) -> tuple[str, Source]:
    content = pickles.load(path)
    for keys in (("vln_bert", "state_dict"), ("predictor", "state_dict"), ("state_dict",), ()):
        if tensors := _tensors(content, keys):
            source = Source(tensors, str(path))
            if any(map(source.has, ("net.vln_bert.", "vln_bert.", "bert."))):
                return PLANNER, source
            if source.has("visual_fc_rgb."):
                raise BadFileError(
                    f"{path} is the RGB-D waypoint predictor. Give ETPNav's depth-only one, "
                    "check_cwp_bestdist_hfov90 or check_cwp_bestdist_hfov63."
                )
            if source.has("waypoint_TRM."):
                return PREDICTOR, source
            if source.has(_DDPPO_ENCODER):
                return ENCODER, source.split_off(_DDPPO_ENCODER)
    raise BadFileError(
        f"{path} holds none of ETPNav's or DUET's planner, ETPNav's waypoint predictor and DD-PPO's encoder."
    )


def _tensors(content: Any, keys: tuple[str, ...]) -> dict[str, Tensor]:
    """The state dictionary under `keys`, if there is one, without the mark of training on several GPUs."""
    for key in keys:
        content = content.get(key) if isinstance(content, dict) else None
    if not isinstance(content, dict) or not all(isinstance(value, Tensor) for value in content.values()):
        return {}
    return {str(key).replace("module.", "", 1): value for key, value in content.items()}


def _checkpoint(source: Source, tokenizer: str | None) -> tuple[Checkpoint, Source]:
    """The planner, and the frozen copy of the depth encoder that a fine-tuned ETPNav carries."""
    encoder = source.split_off("net.depth_encoder.visual_encoder.")
    pretrained = source.has("bert.")
    if pretrained:  # the heads lie beside the backbone
        planner = source.split_off("bert.")
        planner = Source(planner.tensors | source.tensors, source.origin)
    else:
        planner = source.split_off("net.vln_bert." if source.has("net.") else "vln_bert.")
        source.discard(r"net\.rgb_encoder\.model\.")  # OpenAI's CLIP, frozen
        source.finish()
    config, network = convert_planner(planner, pretrained)
    return Checkpoint(config, network, _tokenizer(tokenizer, config.planner.vocabulary)), encoder


def _tokenizer(name: str | None, vocabulary: int) -> Tokenizer:
    path = model_file(name or TOKENIZERS[vocabulary], TOKENIZER)
    try:
        tokenizer = Tokenizer.from_file(str(path))
    except Exception as error:  # the only class that `tokenizers` raises
        raise BadFileError(f"{path} is not a tokenizer: {error}") from None
    if tokenizer.get_vocab_size() != vocabulary:
        raise MismatchError(
            f"{path} has {tokenizer.get_vocab_size()} tokens, but the planner was trained with the "
            f"{vocabulary} of {TOKENIZERS[vocabulary]}."
        )
    return tokenizer


def _predictor(sources: dict[str, Source], task: ContinuousTask | None) -> LearnedPredictor:
    if set(sources) == {ENCODER}:
        return untrained_predictor(sources[ENCODER], task or "r2r-ce")
    if PREDICTOR not in sources:
        raise MissingDataError(
            "Give ETPNav's waypoint predictor too: check_cwp_bestdist_hfov90 for R2R-CE, or "
            "check_cwp_bestdist_hfov63 for RxR-CE."
        )
    if ENCODER not in sources:
        raise MissingDataError("Give DD-PPO's depth encoder too: gibson-2plus-resnet50.pth.")
    origin = sources[PREDICTOR].origin
    # The two predictors differ in nothing that can be read from their tensors.
    named = next((each for mark, each in _TASK_IN_NAME.items() if mark in Path(origin).name), None)
    task = task or named
    if task is None:
        raise UserError(f"The name of {origin} does not say which camera it is for. Give --task.")
    if named not in (None, task):
        raise MismatchError(f"{origin} is the predictor for {named}, not for {task}.")
    return convert_predictor(sources[PREDICTOR], sources[ENCODER], task)
