"""How good a waypoint predictor's candidates are, on clean or on damaged depth."""

import numpy as np

from vlnce_lgk import __version__
from vlnce_lgk.agents.eyes import load_predictor
from vlnce_lgk.evaluation.tables import Table
from vlnce_lgk.files import atomic, exclusive, write_json
from vlnce_lgk.geometry import forward
from vlnce_lgk.navmesh.mesh import NavMesh
from vlnce_lgk.progress import track
from vlnce_lgk.tasks.settings import Camera
from vlnce_lgk.training.waypoint_config import WaypointEvalConfig
from vlnce_lgk.training.waypoint_data import Panoramas, Sample, straight_walk
from vlnce_lgk.training.waypoint_pictures import draw
from waypoint.base import Candidates, Depth, planar

FORMAT = "waypoint-metrics/1"
_COLUMNS = {
    "candidates": ("candidates", ".1f"),
    "distance": ("distance (m)", ".2f"),
    "open": ("open", ".1%"),
    "straight": ("straight", ".1%"),
    "chamfer": ("Chamfer (m)", ".2f"),
    "hausdorff": ("Hausdorff (m)", ".2f"),
}

Measures = dict[str, list[float]]
Means = dict[str, float | None]


def damage(depth: Depth, camera: Camera, noise: float, holes: float, rng: np.random.Generator) -> Depth:
    """A copy with noise in proportion to depth, and the share `holes` of each view lost in rectangles."""
    span = camera.max_depth - camera.min_depth
    error = noise * (depth + camera.min_depth / span) * rng.standard_normal(depth.shape, dtype=np.float32)
    damaged = np.where((depth > 0) & (depth < 1), depth + error, depth).clip(0, 1)
    for view in damaged:
        lost = np.zeros(view.shape, dtype=bool)
        while lost.mean() < holes:
            size = np.ceil(rng.uniform(0.05, 0.25, 2) * view.shape).astype(int)
            corner = rng.integers(1 - size, view.shape)
            lost[tuple(map(slice, corner.clip(0), corner + size))] = True
        view[lost] = 0
    return damaged


def measure(found: Candidates, sample: Sample, navmesh: NavMesh) -> Measures:
    """One panorama's values: one for each candidate, or one in all, or none where it is undefined.

    A candidate is `straight` if a straight walk without sliding gets there. It is `open` if that is so, or
    if it lies, at its predicted height, on the part of the navmesh that the agent is on.
    """
    start, island = sample.pose.position, navmesh.island(sample.pose.position)
    measures: Measures = {name: [] for name in _COLUMNS}
    measures["candidates"].append(len(found))
    for angle, distance, rise in zip(found.angles, found.distances, found.rises, strict=True):
        heading = sample.pose.heading + angle
        point = start + distance * forward(heading) + (0, rise, 0)
        straight = straight_walk(navmesh, start, heading, distance) > distance - 0.01
        measures["distance"].append(distance)
        measures["straight"].append(straight)
        measures["open"].append(straight or (navmesh.is_navigable(point) and navmesh.island(point) == island))
    if len(found) and len(sample.angles):
        offsets = planar(found.angles, found.distances)[:, None] - planar(sample.angles, sample.distances)
        apart = np.linalg.norm(offsets, axis=-1)
        to_truth, to_found = apart.min(axis=1), apart.min(axis=0)
        measures["chamfer"].append((to_truth.mean() + to_found.mean()) / 2)
        measures["hausdorff"].append(max(to_truth.max(), to_found.max()))
    return measures


def _means(panoramas: list[Measures]) -> Means:
    pooled = {name: [value for measures in panoramas for value in measures[name]] for name in _COLUMNS}
    means = {name: float(np.mean(values)) if values else None for name, values in pooled.items()}
    return {"panoramas": len(panoramas), **means}


def evaluate(config: WaypointEvalConfig) -> Table:
    """Write `waypoints.json` and `pictures/`, and return the figures for each scene and for all."""
    panoramas = Panoramas(config)
    predictor = load_predictor(panoramas.settings, config.waypoints, config.device)
    rng = np.random.default_rng(config.seed)
    measured: dict[str, list[Measures]] = {}
    with exclusive(config.out):
        for scene in track(panoramas.scenes, "Scenes", len(panoramas.scenes)):
            for number, (sample, navmesh) in enumerate(panoramas.of(scene)):
                depth = sample.depth
                if config.noise or config.holes:
                    depth = damage(depth, panoramas.settings.depth, config.noise, config.holes, rng)
                found = predictor(depth)
                measures = measure(found, sample, navmesh)
                measured.setdefault(scene.stem, []).append(measures)
                if number < config.pictures:
                    picture = draw(sample, depth, navmesh, predictor.heatmap(depth), found, measures["open"])
                    with atomic(config.out / "pictures" / f"{scene.stem}-{number}.png") as partial:
                        picture.save(partial)
        scenes = {name: _means(rows) for name, rows in measured.items()}
        total = _means([row for rows in measured.values() for row in rows])
        record = {"format": FORMAT, "version": __version__, "config": config.described()}
        write_json(config.out / "waypoints.json", {**record, **total, "scenes": scenes}, indent=2)

    def row(name: str, means: Means) -> list[str]:
        cells = (
            "n/a" if means[key] is None else format(means[key], spec) for key, (_, spec) in _COLUMNS.items()
        )
        return [name, str(means["panoramas"]), *cells]

    title = f"{config.waypoints or 'The geometric predictor'} on {config.task} {config.split}"
    header = ["scene", "panoramas", *(label for label, _ in _COLUMNS.values())]
    rows = [*(row(name, means) for name, means in scenes.items()), row("all", total)]
    return Table(title, header, rows, [f"The true waypoints come from {config.graphs or 'the navmesh'}."])
