import numpy as np
import pytest

from vlnce_lgk.houses.furnish import furnish
from vlnce_lgk.houses.furniture import KINDS
from vlnce_lgk.houses.furniture.kinds import Look, finish
from vlnce_lgk.houses.plan import CEILING, LAYOUTS, UnusableError
from vlnce_lgk.houses.shapes import Model


@pytest.mark.parametrize("name", KINDS)
def test_faces_are_wound_the_way_that_they_are_lit(name):
    kind = KINDS[name]
    for shape in kind.shapes:
        model = Model()
        kind.model(model, Look(finish(*kind.finishes[0]), shape, np.random.default_rng(0)))
        assert -0.02 <= model.bounds[0, 2] <= model.bounds[1, 2] < CEILING
        for part in model.parts:
            a, b, c = part.vertices[part.faces].transpose(1, 0, 2)
            assert ((np.cross(b - a, c - a) * part.normals[part.faces].sum(1)).sum(1) > 0).all()


def test_plans_have_loops_and_furniture_stays_in_its_room():
    kinds, plans = set(), 0
    for seed, layout in enumerate(LAYOUTS * 3):
        rng = np.random.default_rng(seed)
        try:
            plan = layout(rng)
            pieces = furnish(rng, plan)
        except UnusableError:
            continue
        plans += 1
        assert 6 <= len(plan.rooms) <= 10
        assert len(plan.doors) + bool(plan.stairs) - (len(plan.rooms) - 1) >= 2
        for piece in pieces:
            low, high = plan.rooms[piece.room].area
            assert (low < piece.box[0, :2]).all() and (piece.box[1, :2] < high).all()
        kinds |= {piece.kind for piece in pieces}
    assert plans >= 10
    assert kinds == set(KINDS)
