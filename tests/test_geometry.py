import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from vlnce_lgk import geometry

headings = st.floats(-10, 10)
points = st.tuples(*[st.floats(-100, 100)] * 3)


@given(headings, st.sampled_from([1, -1, 2.5]))
def test_a_quaternion_of_any_sign_and_length_gives_its_heading_back(heading, scale):
    rotation = np.multiply(geometry.quaternion_from_heading(heading), scale)
    assert geometry.wrap(geometry.heading_from_quaternion(rotation) - heading) == pytest.approx(0, abs=1e-9)


@given(headings)
def test_forward_is_minus_z_turned_by_the_quaternion(heading):
    turned = Rotation.from_quat(geometry.quaternion_from_heading(heading)).apply([0, 0, -1])
    assert geometry.forward(heading) == pytest.approx(turned, abs=1e-9)
    assert geometry.wrap(geometry.heading_of(turned) - heading) == pytest.approx(0, abs=1e-9)


@given(points)
def test_frames_round_trip(point):
    assert tuple(geometry.to_matterport(geometry.from_matterport(point))) == point


@given(headings)
def test_matterport_headings_grow_to_the_right_from_y(heading):
    direction = geometry.from_matterport([math.sin(heading), math.cos(heading), 0])
    assert geometry.forward(geometry.swap_heading_convention(heading)) == pytest.approx(direction, abs=1e-9)


def test_angle_features_are_clockwise():
    assert geometry.angle_features(math.pi / 2) == pytest.approx([-1, 0, 0, 1])
