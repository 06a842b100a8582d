"""The one planner network's settings. ETPNav, DUET, LGK and its ablations are values of them."""

from dataclasses import dataclass, field
from typing import ClassVar, Literal

from vlnce_lgk.errors import UserError
from vlnce_lgk.perception.config import PerceptionConfig
from vlnce_lgk.planner.topomap import MapConfig


@dataclass(frozen=True)
class Conventions:
    """Details on which released weights depend. The defaults are for new models."""

    distance_unit: float = 10.0
    """Metres in one unit of the position features."""
    pair_distance_unit: float = 10.0
    """Metres in one unit of the map's attention bias."""
    own_bearing_is_north: bool = False
    """The node under the agent lies at world heading 0 rather than ahead (ETPNav, DUET)."""
    hops_count_nodes: bool = False
    """Count a route's nodes rather than its edges (fine-tuned ETPNav)."""
    elevation_from_z: bool = False
    """Take elevation from the horizontal Z axis (fine-tuned ETPNav)."""
    level_candidates: bool = False
    """Place waypoints at the agent's own height (ETPNav)."""
    layer_epsilon: float = 1e-12
    """Of the norms in the text and cross-modal layers; XLM-R's is 1e-5."""
    snap_camera: bool = False
    """On graphs, face along the nearest stored view, tilt included, rather than along the edge (DUET)."""


@dataclass(frozen=True)
class PlannerConfig:
    """The defaults are LGK at the paper's size."""

    width: int = 768
    """Of every token."""
    heads: int = 12
    """Of every attention."""
    feed_forward: int = 3072
    """Width of each layer's hidden units."""
    text_layers: int = 9
    """Depth of the text encoder."""
    panorama_layers: int = 2
    """Depth of the panorama encoder."""
    global_layers: int = 4
    """Depth of the global branch."""
    local_layers: int = 4
    """0 leaves out the local branch and the fusion, as in ETPNav."""
    dropout: float = 0.1
    """In the layers."""
    feature_dropout: float = 0.4
    """On the image features."""
    vocabulary: int = 30522
    """Training takes it from the tokenizer."""
    text_positions: int = 512
    """The longest possible instruction, in tokens."""
    view_features: int = 512
    """Width of the image features; 0 for a planner that does not see."""
    depth_features: int = 0
    """Width of ETPNav's pooled depth features; 0 for none."""
    fact_features: int = 512
    """Width of the facts' CLIP vectors."""
    boxes: bool = True
    """Panorama tokens carry a box size and may be objects, as in DUET."""
    grounding: bool = False
    """Has REVERIE's object head."""
    kgl: bool = True
    """Guide the knowledge by landmarks (section 3.3)."""
    kgda: Literal["dynamic", "static", "off"] = "dynamic"
    """Section 3.4. `static` fixes the gates at a half; `off` appends the knowledge to the instruction."""
    facts_per_token: Literal[1, 5, 25] = 1
    """Average a region's (5) or a view's (25) facts into one knowledge token."""
    conventions: Conventions = field(default_factory=Conventions)

    def __post_init__(self) -> None:
        if self.heads < 1 or self.width % self.heads:
            raise UserError(f"A planner of width {self.width} cannot have {self.heads} heads.")
        if not (0 <= self.dropout < 1 and 0 <= self.feature_dropout < 1):
            raise UserError("A planner's dropout and feature dropout are fractions below 1.")

    @property
    def knowledge(self) -> bool:
        return self.kgl or self.kgda != "off"


@dataclass(frozen=True)
class AgentConfig:
    """Everything that a planner's weights depend on."""

    __pydantic_config__: ClassVar = {"extra": "forbid"}

    planner: PlannerConfig = field(default_factory=PlannerConfig)
    map: MapConfig = field(default_factory=MapConfig)
    perception: PerceptionConfig | None = None
    """None if the planner is blind, or was trained on stored features of another origin than CLIP."""
    graphs_only: bool = False
    """Trained on stored features that `perception` does not compute. Training sets it."""
    knowledge_fingerprint: str | None = None
    """Of the knowledge base. Training sets it."""
    landmarks: Literal["spacy", "rules"] = "rules"
    """How landmarks are found: by spaCy's parser (English), or by word lists that need no model."""
    languages: tuple[str, ...] = ("en",)
    """Those of the training instructions."""
    max_tokens: int = 200
    """Longer instructions are cut, and counted."""
    max_decisions: int = 15
    """On R2R, R2R-CE and REVERIE. RxR-CE's longer routes get at least 25."""
