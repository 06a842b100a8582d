import pytest

from vlnce_lgk.houses.house import scan_name
from vlnce_lgk.houses.root import generate
from vlnce_lgk.houses.survey import Survey
from vlnce_lgk.houses.truth import load_house
from vlnce_lgk.tasks.graphs import load_graph

SEED = 1
"""Its first three houses have one layout each."""


@pytest.fixture(scope="session")
def layouts(tmp_path_factory):
    """A root whose split `layouts` has three houses with 60 routes each."""
    root = tmp_path_factory.mktemp("généré houses")
    generate(root, "layouts", 3, SEED, 60, ["r2r-ce", "rxr-ce", "r2r", "reverie"])
    return root


@pytest.fixture(scope="session")
def surveys(layouts):
    scans = [scan_name("layouts", SEED, index) for index in range(3)]
    return {scan: Survey(load_house(layouts, scan), load_graph(layouts, scan)) for scan in scans}
