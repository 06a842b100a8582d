"""Files nested as the released ones are, holding the reference's formula weights."""

import json
import sys
import types
import zlib
from collections import OrderedDict

import numpy as np
import pytest
import torch

from vlnce_lgk.cli.main import main


@pytest.fixture(scope="session")
def recorded(reference):
    return reference / "released_models"


@pytest.fixture(scope="session")
def formula(recorded):
    """A model's state dictionary. With `width`, a narrow one that is quick to make."""

    def make(model, width=768):
        tensors = json.loads((recorded / f"{model}.keys.json").read_bytes())["tensors"]
        state = OrderedDict()
        for key, spec in tensors.items():
            shape = [size * width // 768 if size % 768 == 0 else size for size in spec["shape"]]
            noise = np.random.default_rng(zlib.crc32(key.encode())).standard_normal(shape, dtype=np.float32)
            state[key] = torch.from_numpy(spec["mean"] + spec["std"] * noise)
        return state

    return make


@pytest.fixture(scope="session")
def save():
    """`torch.save` beside a configuration whose class, Habitat's, cannot be imported afterwards."""

    def save(content, path, old_format=False):
        module = types.ModuleType("habitat.config.default")
        module.Config = type("Config", (dict,), {"__module__": module.__name__})
        config = module.Config(MODEL=module.Config(ORIENTATION=[0.0, np.float64(0.5)], MEAN=np.ones(3)))
        config.__dict__.update(__immutable__=True, __deprecated_keys__=set())
        with pytest.MonkeyPatch.context() as patch:
            for name in ("habitat", "habitat.config", module.__name__):
                patch.setitem(sys.modules, name, module)
            content = {key: config if key == "config" else value for key, value in content.items()}
            torch.save(content, path, _use_new_zipfile_serialization=not old_format)
        return path

    return save


@pytest.fixture(scope="session")
def predictor_file(formula, save, tmp_path_factory):
    content = {"predictor": {"epoch": 3, "state_dict": formula("etpnav_waypoint"), "optimizer": {}}}
    return save(content, tmp_path_factory.mktemp("predictor") / "check_cwp_bestdist_hfov90", old_format=True)


@pytest.fixture(scope="session")
def encoder_file(formula, save, tmp_path_factory):
    state = formula("ddppo_depth") | {"actor_critic.critic.fc.weight": torch.zeros(1, 512)}
    path = tmp_path_factory.mktemp("encoder") / "gibson-2plus-resnet50.pth"
    return save({"state_dict": state, "config": None}, path, old_format=True)


@pytest.fixture(scope="session")
def run_import():
    return lambda out, *words: main(["import", *map(str, words), "--out", str(out)])


@pytest.fixture(scope="session")
def etpnav(formula, save, predictor_file, run_import, tmp_path_factory):
    """The folder that `import` makes of a fine-tuned ETPNav, saved from several GPUs."""
    folder = tmp_path_factory.mktemp("etpnav")
    state = formula("etpnav_planner") | {"net.rgb_encoder.model.logit_scale": torch.ones(())}
    state = {key.replace("net.", "net.module.", 1): value for key, value in state.items()}
    content = {"state_dict": state, "config": None, "optim_state": {"state": {}}, "iteration": 12000}
    path = save(content, folder / "ckpt.iter12000.pth")
    assert run_import(folder / "out", path, predictor_file) == 0
    path.unlink()
    return folder / "out"


@pytest.fixture(scope="session")
def duet(formula, save, run_import, tmp_path_factory):
    folder = tmp_path_factory.mktemp("duet")
    state = {f"module.{key}": value for key, value in formula("duet_planner").items()}
    critic = {"state2value.0.weight": torch.zeros(512, 768)}
    content = {
        name: {"epoch": 1, "state_dict": tensors, "optimizer": {}}
        for name, tensors in (("vln_bert", state), ("critic", critic))
    }
    path = save(content, folder / "best_val_unseen")
    assert run_import(folder / "out", path) == 0
    path.unlink()
    return folder / "out"
