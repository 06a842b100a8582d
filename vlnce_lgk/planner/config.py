"""The one planner network's settings. ETPNav, DUET, LGK and its ablations are values of them."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Conventions:
    """How geometry becomes features. Released weights depend on other values than the defaults."""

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
    snap_camera: bool = False
    """On graphs, face along the nearest stored view, tilt included, rather than along the edge (DUET)."""


@dataclass(frozen=True)
class PlannerConfig:
    """The defaults are LGK at the paper's size."""

    width: int = 768
    heads: int = 12
    feed_forward: int = 3072
    text_layers: int = 9
    panorama_layers: int = 2
    global_layers: int = 4
    local_layers: int = 4
    """0 leaves out the local branch and the fusion, as in ETPNav."""
    dropout: float = 0.1
    feature_dropout: float = 0.4
    vocabulary: int = 30522
    text_positions: int = 512
    view_features: int = 512
    """Width of the image features; 0 for a planner that does not see."""
    depth_features: int = 0
    """Width of ETPNav's pooled depth features; 0 for none."""
    fact_features: int = 512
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

    @property
    def knowledge(self) -> bool:
        return self.kgl or self.kgda != "off"
