"""Takes a tokenizer and first weights from LXMERT, BERT or XLM-R, as `transformers` loads them."""

from typing import Any

import torch
from tokenizers import Tokenizer

from vlnce_lgk.errors import MismatchError, MissingDataError
from vlnce_lgk.planner.layers import Layer
from vlnce_lgk.planner.network import Planner
from vlnce_lgk.training.released.planners import fill_bert_layer, fill_cross_layer
from vlnce_lgk.training.released.source import Source


def load_language_model(name: str) -> tuple[Any, Tokenizer]:
    import transformers

    try:
        model = transformers.AutoModel.from_pretrained(name, weights_only=True, trust_remote_code=False)
        return model, transformers.AutoTokenizer.from_pretrained(
            name, trust_remote_code=False
        ).backend_tokenizer
    except (OSError, ValueError) as error:
        raise MissingDataError(f"The language model {name} cannot be loaded: {error}") from None


@torch.no_grad()
def copy_language_model(model: Any, planner: Planner) -> None:
    """The text encoder takes the first layers. LXMERT's cross layers start every cross-modal module."""
    kind, config = model.config.model_type, planner.config
    if kind not in ("lxmert", "bert", "xlm-roberta"):
        raise MismatchError(f"The language model is a {kind}; it must be an LXMERT, a BERT or an XLM-R.")
    theirs = model.config.hidden_size, model.config.num_attention_heads, model.config.intermediate_size
    if (
        theirs != (config.width, config.heads, config.feed_forward)
        or len(model.encoder.layer) < config.text_layers
    ):
        raise MismatchError(
            f"The language model has width, heads and feed-forward {theirs} and {len(model.encoder.layer)} "
            "layers, which do not fit --agent.planner."
        )
    embeddings, text = model.embeddings, planner.text
    # XLM-R numbers positions from just after its padding id.
    first = embeddings.padding_idx + 1 if kind == "xlm-roberta" else 0
    positions = embeddings.position_embeddings.weight[first : first + config.text_positions]
    text.words.weight.copy_(embeddings.word_embeddings.weight)
    text.positions.weight[: len(positions)] = positions
    text.modality.copy_(embeddings.token_type_embeddings.weight[0])
    source = Source(model.state_dict(), model.name_or_path)
    source.fill(text.norm, "embeddings.LayerNorm")
    for depth, layer in enumerate(text.layers):
        fill_bert_layer(source, layer, f"encoder.layer.{depth}")
    if kind != "lxmert":
        return
    stacks: list[Any] = [planner.global_branch.layers]
    stacks += [planner.local_branch.layers] if config.local_layers else []
    stacks += [[module] for module in planner.children() if isinstance(module, Layer)]
    for stack in stacks:
        source = Source(model.state_dict(), model.name_or_path)  # each tensor can be taken once
        for depth, layer in zip(range(len(model.encoder.x_layers)), stack, strict=False):
            fill_cross_layer(source, layer, f"encoder.x_layers.{depth}")
