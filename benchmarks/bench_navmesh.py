"""Navmesh queries against habitat-sim's on the same file, where it is installed; and baking."""

import importlib.util
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import trimesh

from benchmarks.timing import Row, race
from vlnce_lgk.geometry import forward
from vlnce_lgk.navmesh.bake import bake
from vlnce_lgk.navmesh.mesh import NavMesh
from vlnce_lgk.scene import load_geometry

SCENE = Path(__file__).parents[1] / "tests" / "data" / "stairhouse" / "stairhouse.glb"
BODY = (1.5, 0.1)
QUERIES = 2000


def run() -> Iterator[Row]:
    yield from _queries("a two-storey house", SCENE.with_suffix(".navmesh"))
    house = load_geometry(SCENE)
    yield Row("Bake the navmesh of a two-storey house", race(lambda: bake(*house, *BODY))[0])

    hall = _hall()
    yield Row("Bake the navmesh of 1.1 million triangles", race(lambda: bake(*hall, *BODY), rounds=2)[0])
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "hall.navmesh"
        bake(*hall, *BODY).save(path)
        yield from _queries("a 50 m hall with 350 obstacles", path)


def _hall() -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    parts = [trimesh.creation.box((50, 0.1, 50))]
    for x, z in rng.uniform(-24, 24, (350, 2)):
        pillar = trimesh.creation.box((rng.uniform(0.3, 1.5), 1.5, 0.6)).subdivide(iterations=4)
        pillar.apply_transform(trimesh.transformations.rotation_matrix(rng.uniform(0, np.pi), (0, 1, 0)))
        parts.append(pillar.apply_translation((x, 0.75, z)))
    mesh = trimesh.Scene(parts).to_mesh()
    return mesh.vertices, mesh.faces


def _queries(place: str, path: Path) -> Iterator[Row]:
    navmesh, rng = NavMesh.load(path), np.random.default_rng(0)
    starts, ends = navmesh.random_points(rng, 2 * QUERIES).reshape(2, -1, 3)
    targets = starts + 0.25 * forward(rng.uniform(-np.pi, np.pi, QUERIES))
    ours: dict[str, Callable[[np.ndarray, np.ndarray], object]] = {
        "Geodesic": navmesh.geodesic,
        "Sliding step": lambda start, target: navmesh.step(start, target, True),
        "Step without sliding": lambda start, target: navmesh.step(start, target, False),
    }
    theirs = _habitat(path) if importlib.util.find_spec("habitat_sim") else None
    for index, (work, query) in enumerate(ours.items()):
        # Each side gets the number type that its own simulator keeps positions in.
        pairs = np.stack([starts, targets if index else ends], axis=1)
        contenders = [_each(query, pairs)]
        if theirs:
            contenders.append(_each(theirs[index], pairs.astype(np.float32)))
        seconds, *baseline = (taken / QUERIES for taken in race(*contenders))
        yield Row(f"{work} in {place}", seconds, "habitat-sim" if theirs else "", *baseline)


def _each(query: Callable[..., object], pairs: np.ndarray) -> Callable[[], object]:
    arguments = [tuple(pair) for pair in pairs]
    return lambda: [query(*pair) for pair in arguments]


def _habitat(path: Path) -> list[Callable[..., object]]:
    import habitat_sim

    finder = habitat_sim.PathFinder()
    finder.load_nav_mesh(str(path))

    def geodesic(start: np.ndarray, end: np.ndarray) -> float:
        route = habitat_sim.ShortestPath()
        route.requested_start, route.requested_end = start, end
        finder.find_path(route)
        return route.geodesic_distance

    return [geodesic, finder.try_step, finder.try_step_no_sliding]
