import io
import json
import shutil
import struct

import numpy as np
import pytest
from PIL import Image

from vlnce_lgk.files import write_json
from vlnce_lgk.geometry import quaternion_from_heading
from vlnce_lgk.navmesh.mesh import NavMesh
from vlnce_lgk.sim.navmeshes import habitat_installed
from vlnce_lgk.sim.select import make_simulator
from vlnce_lgk.tasks.settings import task_settings

INSTRUCTIONS = {"en-US": "Walk on. <b>Stop</b> there.", "hi-IN": "आगे बढ़ो", "te-IN": ""}


@pytest.fixture
def with_habitat():
    if not habitat_installed():
        pytest.skip("habitat-sim and habitat-lab are not installed")


@pytest.fixture(params=["embedded", "habitat"])
def sim(request):
    if request.param == "habitat":
        request.getfixturevalue("with_habitat")
    return request.param


@pytest.fixture
def opened():
    """Makes simulators with a scene loaded, and closes them."""
    made = []

    def opened(sim, scene, task="r2r-ce", rig="official", up="z"):
        made.append(make_simulator(sim, task_settings(task, rig), up))
        made[-1].load(scene)
        return made[-1]

    yield opened
    for simulator in made:
        simulator.close()


@pytest.fixture(params=["stairhouse", "small_house", "hotel"])
def recorded_scene(request, stairhouse):
    if request.param == "stairhouse":
        return stairhouse
    folder = request.getfixturevalue("reference") / "habitat_reference/scene_datasets/reference"
    return folder / request.param / f"{request.param}.glb"


@pytest.fixture(scope="session")
def root(tmp_path_factory, stairhouse):
    """Splits `val` and `test` of both tasks: three episodes whose goals lie 4 m straight ahead."""
    root = tmp_path_factory.mktemp("racine é")
    shutil.copytree(stairhouse.parent, root / "scene_datasets/mp3d/stairhouse")
    navmesh = NavMesh.load(stairhouse.with_suffix(".rxr.navmesh"))
    line = np.linspace([0, 0, 0], [-4, 0, 0], 17)
    starts = navmesh.random_points(np.random.default_rng(0), 200)
    starts = [start for start in starts if abs(navmesh.geodesic(start, start + line[-1]) - 4) < 1e-4]
    starts = [start for start in starts if navmesh.is_navigable(start + line[-1]) and start[1] < 1]
    tests = [
        {
            "episode_id": number + 7,
            "scene_id": "mp3d/stairhouse/stairhouse.glb",
            "start_position": starts[number].tolist(),
            "start_rotation": quaternion_from_heading(np.pi / 2),
            "instruction": {"instruction_text": text, "language": language, "instruction_id": number},
        }
        for number, (language, text) in enumerate(INSTRUCTIONS.items())
    ]
    paths = {str(each["episode_id"]): (each["start_position"] + line).tolist() for each in tests}
    vals = [each | {"goals": [{"position": paths[str(each["episode_id"])][-1]}]} for each in tests]
    for folder, role in (("R2R_VLNCE_v1-3_preprocessed", ""), ("RxR_VLNCE_v0", "_guide")):
        folder = root / "datasets" / folder
        write_json(folder / f"val/val{role}.json.gz", {"episodes": vals})
        write_json(folder / f"val/val{role}_gt.json.gz", {id: {"locations": paths[id]} for id in paths})
        write_json(folder / f"test/test{role}.json.gz", {"episodes": tests})
    return root


class Gltf(dict):
    """A glb file's description, written by hand so that a test can use any part of the format."""

    def __init__(self, path):
        super().__init__(asset={"version": "2.0"}, scene=0, scenes=[{"nodes": []}])
        self.path, self.binary = path, b""

    def add(self, kind, **item):
        self.setdefault(kind, []).append(item)
        return len(self[kind]) - 1

    def view(self, data, **more):
        index = self.add("bufferViews", buffer=0, byteOffset=len(self.binary), byteLength=len(data), **more)
        self.binary += data + bytes(-len(data) % 4)
        return index

    def array(self, values, dtype="f4", **more):
        values = np.asarray(values, dtype).reshape(len(values), -1)
        return self.add(
            "accessors",
            bufferView=self.view(values.tobytes()),
            componentType={"f4": 5126, "u1": 5121, "u2": 5123, "u4": 5125}[dtype],
            type=["SCALAR", "VEC2", "VEC3", "VEC4"][values.shape[1] - 1],
            count=len(values),
            **more,
        )

    def texture(self, pixels, format="PNG", **sampler):
        file = io.BytesIO()
        Image.fromarray(pixels).save(file, format)
        image = self.add("images", bufferView=self.view(file.getvalue()), mimeType=f"image/{format.lower()}")
        return self.add("textures", source=image, sampler=self.add("samplers", **sampler))

    def material(self, **base):
        return self.add("materials", pbrMetallicRoughness=base)

    def square(self, material=None, corners=(0, 1, 2, 0, 2, 3), mode=4, **attributes):
        """The mesh of a square, 2 m a side, that faces +Z. Its uvs run from its top left corner."""
        attributes = {
            "POSITION": self.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]]),
            "TEXCOORD_0": self.array([[0, 1], [1, 1], [1, 0], [0, 0]]),
        } | attributes
        material = self.material() if material is None else material
        primitive = {"attributes": attributes, "indices": self.array(corners, "u2"), "material": material}
        return self.add("meshes", primitives=[primitive | {"mode": mode}])

    def place(self, **node):
        self["scenes"][0]["nodes"].append(self.add("nodes", **node))

    def save(self):
        text = json.dumps({"buffers": [{"byteLength": len(self.binary)}]} | self).encode()
        text += b" " * (-len(text) % 4)
        header = struct.pack("<4sIII4s", b"glTF", 2, 28 + len(text) + len(self.binary), len(text), b"JSON")
        self.path.write_bytes(header + text + struct.pack("<I4s", len(self.binary), b"BIN") + self.binary)
        return self.path


@pytest.fixture
def gltf(tmp_path):
    return Gltf(tmp_path / "my scan é.glb")
