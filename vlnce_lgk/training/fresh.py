"""A new checkpoint: its tokenizer, and the weights that training starts from."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import torch
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors
from torch import nn

from vlnce_lgk.perception.panorama import Perception, open_knowledge
from vlnce_lgk.planner.checkpoint import Checkpoint
from vlnce_lgk.planner.config import AgentConfig
from vlnce_lgk.planner.kgda import DynamicAugmentation
from vlnce_lgk.planner.layers import Attention
from vlnce_lgk.planner.network import Planner
from vlnce_lgk.planner.situation import Floats
from vlnce_lgk.training.language_models import copy_language_model, load_language_model

_SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
_RARE = 3
"""Words seen fewer times are unknown, which also teaches the planner what to do with an unknown word."""


def word_tokenizer(texts: Iterable[str]) -> Tokenizer:
    """A token for each common word of the texts."""
    normalizer, splitter = normalizers.BertNormalizer(strip_accents=False), pre_tokenizers.BertPreTokenizer()
    counts = Counter(
        word for text in texts for word, _ in splitter.pre_tokenize_str(normalizer.normalize_str(text))
    )
    words = _SPECIAL + sorted(word for word, count in counts.items() if count >= _RARE)
    tokenizer = Tokenizer(models.WordLevel({word: i for i, word in enumerate(words)}, "[UNK]"))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizer, splitter
    tokenizer.post_processor = processors.BertProcessing(
        *((end, words.index(end)) for end in ("[SEP]", "[CLS]"))
    )
    return tokenizer


@torch.no_grad()
def fresh_checkpoint(
    config: AgentConfig, texts: Sequence[str], language_model: str | None = None, views: Floats | None = None
) -> Checkpoint:
    """`views` (N, F) is a sample of the image features, to centre them by."""
    model, tokenizer = (
        load_language_model(language_model) if language_model else (None, word_tokenizer(texts))
    )
    vocabulary = model.config.vocab_size if model else tokenizer.get_vocab_size()
    conventions = config.planner.conventions
    conventions = replace(conventions, layer_epsilon=getattr(model and model.config, "layer_norm_eps", 1e-12))
    config = replace(config, planner=replace(config.planner, vocabulary=vocabulary, conventions=conventions))
    planner = Planner(config.planner)
    for module in planner.modules():
        if isinstance(module, nn.Linear):
            nn.init.zeros_(module.bias)
    for module in planner.modules():
        if isinstance(module, DynamicAugmentation) and module.gate is not None:
            # Start mostly shut, so that untrained knowledge does not drown the instruction.
            nn.init.constant_(module.gate.bias, -2.0)
    if views is not None:
        planner.panorama.view_mean.copy_(torch.from_numpy(views.mean(axis=0, dtype=np.float32)))
    if config.planner.knowledge and config.perception:
        knowledge = open_knowledge(config.perception)
        config = replace(config, knowledge_fingerprint=knowledge.fingerprint)
        planner.facts.mean.copy_(torch.from_numpy(knowledge.sample().mean(axis=0, dtype=np.float32)))
    if model:
        copy_language_model(model, planner)
    else:
        _attend_to_like(planner)
        planner.text.positions.weight.copy_(_sinusoids(*planner.text.positions.weight.shape))
        planner.global_branch.steps.weight[1:] = _sinusoids(*planner.global_branch.steps.weight[1:].shape)
        if config.perception:
            _ground_words(planner, tokenizer, Perception(config.perception))
    return Checkpoint(config, planner.eval(), tokenizer)


def _attend_to_like(planner: Planner) -> None:
    """With keys equal to queries, a token starts by attending to its like: a view to its landmark's word."""
    for module in planner.modules():
        if isinstance(module, Attention):
            nn.init.orthogonal_(module.query.weight, gain=0.7)
            module.key_value.weight[: planner.config.width] = module.query.weight


def _sinusoids(length: int, width: int) -> torch.Tensor:
    """Neighbouring positions start alike, which a planner trained on little text is slow to learn."""
    angles = torch.arange(length)[:, None] * 300.0 ** -torch.linspace(0, 1, width // 2)
    return torch.stack([angles.sin(), angles.cos()], dim=2).flatten(1)


def _ground_words(planner: Planner, tokenizer: Tokenizer, perception: Perception) -> None:
    """Start words, facts and views as one projection of CLIP's space, so that like things start close."""
    words = sorted(vocabulary := tokenizer.get_vocab(), key=vocabulary.__getitem__)
    vectors = nn.functional.normalize(torch.as_tensor(perception.clip.encode_text(words)).float())
    vectors -= vectors.mean(0)
    directions = torch.linalg.svd(vectors).Vh
    basis = directions[torch.arange(planner.config.width) % len(directions)]
    embedded = vectors @ basis.T
    planner.text.words.weight.copy_(0.5 * planner.text.words.weight + embedded / embedded.std())
    if planner.config.view_features == basis.shape[1]:
        planner.get_parameter("panorama.image.0.weight").copy_(basis)
    if planner.config.knowledge:
        planner.get_parameter("facts.text.0.weight").copy_(basis)
