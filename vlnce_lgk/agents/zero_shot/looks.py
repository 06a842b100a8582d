"""How much each view looks like a phrase, by CLIP and by the facts matched to the view's regions."""

from collections.abc import Sequence

import numpy as np

from vlnce_lgk.geometry import Array
from vlnce_lgk.perception.clip import Clip
from vlnce_lgk.perception.knowledge import KnowledgeBase
from vlnce_lgk.planner.situation import Floats, Sighting

_UNRELATED, _SAME = 0.3, 0.8
"""Cosines between a phrase and a fact, after their common part is taken away."""
_FACT_WEIGHT = 2.0


def _unit(vectors: Floats) -> Floats:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-6)


class Looks:
    """Shared by all episodes."""

    def __init__(self, clip: Clip, knowledge: KnowledgeBase) -> None:
        self.clip, self.knowledge = clip, knowledge
        self._background = knowledge.sample()
        self._common = self._background.mean(axis=0)

    def encode(self, phrases: Sequence[str]) -> Floats:
        """(N, D) unit vectors, each of a phrase both bare and as a caption."""
        texts = [text for phrase in phrases for text in (phrase, f"a photo of a {phrase}.")]
        return _unit(_unit(self.clip.encode_text(texts)).reshape(len(phrases), 2, -1).sum(axis=1))

    def __call__(self, sighting: Sighting, phrases: Floats) -> Array:
        """(V, N): by how many standard deviations each phrase fits each view better than any fact does.

        CLIP's cosines differ more between pictures than between phrases, so they mean little alone.
        """
        assert sighting.views is not None and sighting.fact_ids is not None
        views = _unit(sighting.views.astype(np.float32))
        usual = views @ self._background.T
        seen = (views @ phrases.T - usual.mean(1, keepdims=True)) / usual.std(1, keepdims=True).clip(1e-6)
        facts = _unit(self.knowledge.vectors(sighting.fact_ids) - self._common)
        named = (facts @ _unit(phrases - self._common).T - _UNRELATED) / (_SAME - _UNRELATED)
        return seen + _FACT_WEIGHT * named.clip(0, 1).mean(axis=(1, 2))
