"""Where an object points. The viewer's x is to the right, y up, and z towards the viewer."""

import math
from typing import Literal

import numpy as np

from popout_stimuli.errors import InputError
from popout_stimuli.render.geometry.solids import Floats, Solid

Axis = Literal["yaw", "pitch", "roll"]

_DIRECTIONS = {
    f"{sign}{letter}": length * np.eye(3)[index]
    for index, letter in enumerate("xyz")
    for sign, length in (("+", 1), ("", 1), ("-", -1))
}


def turn(about: int, angle_deg: float) -> Floats:
    """A right-handed rotation about x (0), y (1) or z (2)."""
    cos, sin = math.cos(math.radians(angle_deg)), math.sin(math.radians(angle_deg))
    about_x = np.array([[1, 0, 0], [0, cos, -sin], [0, sin, cos]])
    return np.roll(about_x, about, axis=(0, 1))


def upright(front: str, up: str) -> Floats:
    """The rotation that brings the object's `front` axis to +z and its `up` axis to +y."""
    for name, value in (("front", front), ("up", up)):
        if value not in _DIRECTIONS:
            raise InputError(f'{name} is "{value}"; it must be x, y, z, -x, -y or -z.')
    forwards, upwards = _DIRECTIONS[front], _DIRECTIONS[up]
    if forwards @ upwards:
        raise InputError(f"front ({front}) and up ({up}) lie along the same axis.")
    return np.array([np.cross(upwards, forwards), upwards, forwards])


def pose(solid: Solid, axis: Axis, angle_deg: float) -> Floats:
    """The rotation from the object's coordinates to the viewer's.

    Yaw turns the front to the viewer's right, about the object's own vertical. Pitch then tips
    the top towards the viewer, and roll turns the picture anticlockwise.
    """
    angles = {"yaw": solid.start_yaw_deg, "pitch": solid.start_pitch_deg, "roll": 0.0}
    angles[axis] += angle_deg
    turned = turn(2, angles["roll"]) @ turn(0, angles["pitch"]) @ turn(1, angles["yaw"])
    return turned @ upright(solid.front, solid.up)
