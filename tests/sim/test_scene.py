import json
import random

import numpy as np
import pytest
import trimesh

from vlnce_lgk import glb, scene
from vlnce_lgk.errors import BadFileError, UserError
from vlnce_lgk.geometry import Pose, from_matterport
from vlnce_lgk.scene import load_geometry, load_parts
from vlnce_lgk.sim.render import Renderer
from vlnce_lgk.tasks.settings import Camera

PIXELS = np.zeros((4, 4, 3), np.uint8)


@pytest.fixture
def square(gltf):
    material = gltf.material(baseColorTexture={"index": gltf.texture(PIXELS)})
    gltf.place(mesh=gltf.square(material), translation=[0, 0, -2])
    return gltf


def draw(path):
    with Renderer(path, "y") as renderer:
        return renderer.rgbd([Pose(np.zeros(3), 0)], Camera(8, 8, 1.5, 0))


def test_geometry_is_what_trimesh_reads(recorded_scene):
    vertices, faces = load_geometry(recorded_scene)
    theirs = from_matterport(trimesh.load_scene(recorded_scene, process=False).triangles)
    assert np.allclose(np.sort(vertices[faces], axis=0), np.sort(theirs, axis=0), atol=1e-5)


def test_interleaved_and_quantised_arrays(gltf):
    rows = np.uint16([[0, 0, 0, 9, 65535, 0, 0, 9], [4, 0, 0, 9, 0, 65535, 0, 9], [0, 3, 0, 9, 0, 0, 0, 9]])
    common = {"bufferView": gltf.view(rows.tobytes(), byteStride=16), "componentType": 5123, "count": 3}
    attributes = {
        "POSITION": gltf.add("accessors", type="VEC3", **common),
        "COLOR_0": gltf.add("accessors", type="VEC3", byteOffset=8, normalized=True, **common),
    }
    gltf.place(mesh=gltf.add("meshes", primitives=[{"attributes": attributes}]))
    (part,) = load_parts(gltf.save(), "y")
    assert part.vertices[part.faces].tolist() == [[[0, 0, 0], [4, 0, 0], [0, 3, 0]]]
    assert part.tints.tolist() == [[1, 0, 0], [0, 1, 0], [0, 0, 0]]


def test_a_glossy_material_with_a_16_bit_texture_on_the_second_uvs(gltf):
    texture = {"index": gltf.texture(np.uint16([[0, 200 * 257]]), magFilter=9728), "texCoord": 1}
    glossy = {"diffuseTexture": texture, "diffuseFactor": [1, 0.5, 0, 1]}
    material = gltf.add("materials", extensions={"KHR_materials_pbrSpecularGlossiness": glossy})
    gltf.place(mesh=gltf.square(material, TEXCOORD_1=gltf.array([[0.6, 0]] * 4)), translation=[0, 0, -1])
    assert (draw(gltf.save())[0] == [200, 100, 0]).all()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda g: g.update(extensionsUsed=["KHR_draco_mesh_compression"]), "Draco"),
        (lambda g: g.update(extensionsRequired=["EXT_meshopt_compression"]), "meshopt"),
        (lambda g: g.update(extensionsUsed=["KHR_texture_basisu"]), "Basis"),
        (lambda g: g.update(extensionsRequired=["EXT_texture_webp"]), "EXT_texture_webp"),
        (lambda g: g["nodes"][0].update(extensions={"EXT_mesh_gpu_instancing": {}}), "instanced"),
        (lambda g: g["images"][0].update(bufferView=1, mimeType="image/x-basis"), "image/x-basis"),
        (lambda g: g.update(images=[{"uri": "wall.png"}]), "texture given by URI"),
        (lambda g: g.update(buffers=[{"uri": "scan.bin"}]), "buffer given by URI"),
        (lambda g: g["samplers"][0].update(wrapT=33648), "mirrored"),
        (lambda g: g["accessors"][0].update(sparse={}), "sparse"),
        (lambda g: g["meshes"][0]["primitives"][0].update(mode=0), "points or lines"),
        (lambda g: g["scenes"][0].update(nodes=[]), "no triangles"),
        (lambda g: g["nodes"][0].update(children=[0]), "two parents"),
        (lambda g: g["nodes"][0].update(mesh=-1), "no entry -1 among its meshes"),
        (lambda g: g["nodes"][0].update(translation=[float("nan"), 0, 0]), "not finite"),
        (lambda g: g["accessors"][0].update(count=3), "vertex that does not exist"),
        (lambda g: g["accessors"][0].update(count=5), "damaged"),
        (lambda g: g["bufferViews"][1].update(byteOffset=9999), "outside the file"),
        (lambda g: g["bufferViews"][0].update(byteLength=45), "cannot be read"),
        (lambda g: g["accessors"][2].update(count=10**9), "limit of 20,000,000 triangles"),
        (lambda g: g["textures"][0].update(source=g.texture(np.zeros((1, 8193), np.uint8))), "8193 x 1"),
    ],
)
def test_what_cannot_be_drawn_is_refused_by_name(square, change, cause):
    change(square)
    with pytest.raises(BadFileError, match=f"my scan é.glb.*{cause}"):
        draw(square.save())


@pytest.mark.parametrize(("module", "limit"), [(glb, "MAX_FILE_BYTES"), (scene, "MAX_TEXELS")])
def test_sizes_are_limited(square, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 15)
    with pytest.raises(BadFileError, match="limit"):
        load_parts(square.save())


@pytest.mark.parametrize(
    "content", [b"", b"glTF", b'{"asset": {"version": "2.0"}}', b"glTF\1\0\0\0" + bytes(40)]
)
def test_foreign_files_are_refused(tmp_path, content):
    (tmp_path / "a.glb").write_bytes(content)
    with pytest.raises(BadFileError, match=r"a\.glb is not a binary glTF 2 file"):
        load_geometry(tmp_path / "a.glb")


def test_a_mutated_file_is_drawn_or_refused(square):
    def slots(node):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield node, key
            if isinstance(node[key], dict | list):
                yield from slots(node[key])

    rng, text, binary, drawn = random.Random(0), json.dumps(square), square.binary, 0
    for _ in range(400):
        square.update(json.loads(text))
        node, key = rng.choice(list(slots(square)))
        node[key] = rng.choice([None, -1, 0, 1, 2, 3, 10**30, 1e38, 0.5, "x", [], {}, [0], True])
        at = rng.randrange(len(binary))
        square.binary = binary[:at] + rng.randbytes(1) + binary[at + 1 :]
        try:
            draw(square.save())
            drawn += 1
        except UserError as error:
            assert "my scan é.glb" in str(error)
    assert 10 < drawn < 390
