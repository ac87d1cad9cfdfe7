"""A robot arm, positioned by its fingertips: two horizontal links on a lifting shoulder, a wrist and a gripper."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from training.materials import Surface
from training.scene import Body, build_pose
from training.simulator.arms import find_surface_points, transform_points
from training.solids import Solid, VoxelGrid
from training.view import FOREIGN, Floats

FINGER_LENGTH = 1.3
# From the gripper's axis to the middle of a finger.
OPEN_FINGER_OFFSET = 0.42
CLOSED_FINGER_OFFSET = 0.24


class Gripper(NamedTuple):
    """The gripper's position in table coordinates, and whether it is closed."""

    fingertips: tuple[float, float, float]
    closed: bool = False


class Robot:
    """The solids and inverse kinematics of an arm with random proportions."""

    def __init__(self, shoulder: Floats, reach: float, rng: Generator) -> None:
        """`shoulder` is an x and a y on the table."""
        self.shoulder = shoulder
        self.link_length = reach / 2
        self.height = rng.uniform(2.6, 3.2)
        self.thickness = rng.uniform(0.3, 0.6)
        self.finger = build_finger(rng)
        self.wrist = build_wrist(rng, self.height)
        self.link = build_link(self.link_length, self.thickness, is_rectangular=rng.random() < 0.5)
        self.surfaces = {solid: find_surface_points(solid)[::7] for solid in (self.finger, self.wrist, self.link)}

    def create_bodies(self, gripper: Gripper) -> list[Body]:
        """Returns the fingers, the wrist and the links, posed to reach `gripper`."""
        x, y, z = gripper.fingertips
        dx, dy = np.subtract((x, y), self.shoulder)
        bearing = np.arctan2(dy, dx)
        bend = np.arccos(min(np.hypot(dx, dy) / (2 * self.link_length), 1))
        upper = build_pose((*self.shoulder, z + self.height + self.thickness), bearing + bend, 1)
        elbow = transform_points(np.array([self.link_length, 0, -self.thickness]), upper)
        hand = build_pose((x, y, z), bearing - bend, 1)
        gap = CLOSED_FINGER_OFFSET if gripper.closed else OPEN_FINGER_OFFSET
        return [
            *(Body(self.finger, hand @ build_pose((0, side, 0), 0, 1), Surface.CLOTH, FOREIGN) for side in (-gap, gap)),
            Body(self.wrist, hand, Surface.CLOTH, FOREIGN),
            Body(self.link, build_pose(elbow, bearing - bend, 1), Surface.CLUTTER, FOREIGN),
            Body(self.link, upper, Surface.CLUTTER, FOREIGN),
        ]

    def compute_surface_points(self, gripper: Gripper) -> Floats:
        """Returns points on the surface of the arm, in table coordinates."""
        return np.vstack(
            [transform_points(self.surfaces[body.solid], body.pose) for body in self.create_bodies(gripper)]
        )


def build_finger(rng: Generator) -> Solid:
    """Returns one finger of the gripper."""
    space = VoxelGrid((-0.2, -0.1, -0.1), (0.2, 0.1, FINGER_LENGTH), 0.04)
    return space.create_solid(
        space.measure_box((0, 0, FINGER_LENGTH / 2 - 0.05), (rng.uniform(0.2, 0.38), 0.14, FINGER_LENGTH))
    )


def build_wrist(rng: Generator, height: float) -> Solid:
    """Returns the gripper's housing, on a shaft that ends in a motor above the link at `height`."""
    space = VoxelGrid((-0.6, -0.8, FINGER_LENGTH - 0.1), (0.6, 0.8, height + 1.2), 0.07)
    shaft = rng.uniform(0.15, 0.35)
    housing = space.measure_box((0, 0, FINGER_LENGTH + 0.25), (rng.uniform(0.5, 0.9), rng.uniform(1.1, 1.5), 0.7))
    motor = space.measure_box((0, 0, height + 0.75), (0.7, 0.7, 0.8))
    return space.create_solid(
        np.minimum.reduce([housing, motor, space.measure_capsule((0, 0, 1.8), (0, 0, height), shaft, shaft)])
    )


def build_link(length: float, radius: float, is_rectangular: bool) -> Solid:
    """Returns a beam along +x, with a cylindrical joint at each end."""
    drum = 1.25 * radius
    space = VoxelGrid((-drum, -drum, -radius), (length + drum, drum, radius), 0.08)
    parts = [np.maximum(np.hypot(space.x - end, space.y) - drum, abs(space.z) - radius) for end in (0, length)]
    tube = space.measure_capsule((0, 0, 0), (length, 0, 0), 0.9 * radius, 0.75 * radius)
    beam = space.measure_box((length / 2, 0, 0), (length, 1.8 * radius, 1.4 * radius)) if is_rectangular else tube
    return space.create_solid(np.minimum.reduce([*parts, beam]))
