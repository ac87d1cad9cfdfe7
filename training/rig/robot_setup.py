"""A scene setup for a robot: a steep camera that sees around the board, and an arm that parks outside the frame."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from training.materials import Surface
from training.scene import build_pose, compute_orbit_point
from training.simulator.robot import Gripper, Robot
from training.simulator.scene_factory import SceneFactory, fit_viewpoint
from training.simulator.scene_setup import CENTRE, SceneSetup, Viewpoint
from training.stencil import to_stencil_pixel
from training.view import Bytes, Floats

VISIBLE_MARGIN = 1.6
IN_VIEW = [(x, y, 0) for x in (-VISIBLE_MARGIN, 8 + VISIBLE_MARGIN) for y in (-VISIBLE_MARGIN, 8 + VISIBLE_MARGIN)]
FARTHEST_SLOTS = np.array([(x, y) for x in (-4.1, 12.1) for y in (-1.2, 9.2)])
PARKING_HEIGHT = 2.6
# White, grey, black, orange, yellow, blue and red, in linear BGR.
ARM_COLOURS = [
    (0.8, 0.8, 0.8),
    (0.3, 0.3, 0.3),
    (0.02, 0.02, 0.02),
    (0.01, 0.2, 0.85),
    (0.02, 0.6, 0.8),
    (0.6, 0.2, 0.03),
    (0.02, 0.02, 0.55),
]


def create_robot_setup(
    factory: SceneFactory, rng: Generator, size: tuple[int, int], elevations: tuple[float, float], side: int
) -> tuple[SceneSetup, Floats]:
    """Returns the setup and the arm's parking position. `side` is the arm's side, in quarter turns from White's."""
    setup = factory.create_setup(rng, size)
    camera_position = compute_orbit_point(
        90 * rng.integers(4) + rng.normal(0, 3), rng.uniform(*elevations), rng.uniform(16, 24)
    )
    viewpoint = fit_viewpoint(camera_position, size, 1, IN_VIEW)
    materials = setup.materials.copy()
    materials["colour"][Surface.CLUTTER] = ARM_COLOURS[rng.integers(len(ARM_COLOURS))]
    materials["colour"][Surface.CLOTH] = rng.choice([0.02, 0.08, 0.4])
    materials["grain"][[Surface.CLUTTER, Surface.CLOTH]] = 0.02
    robot, park = mount_robot(viewpoint, side, rng)
    return replace(
        setup, viewpoint=viewpoint, materials=materials, stencil=remove_table_objects(setup.stencil), robot=robot
    ), park


def mount_robot(viewpoint: Viewpoint, side: int, rng: Generator) -> tuple[Robot, Floats]:
    """Returns the nearest arm on `side` that can park outside the frame, and its parking position."""
    rotation = build_pose(CENTRE, side * np.pi / 2, 1)[:3]
    for gap in range(7, 30):
        shoulder = rotation[:2] @ (2, -gap - 1, 0, 1)
        park = rotation @ (-3, -gap, PARKING_HEIGHT, 1)
        robot = Robot(shoulder, float(np.linalg.norm(FARTHEST_SLOTS - shoulder, axis=1).max()), rng)
        if not viewpoint.sees_any(robot.compute_surface_points(Gripper(tuple(park)))):
            break
    return robot, park


def remove_table_objects(stencil: Bytes) -> Bytes:
    """Returns `stencil` without papers and cloths, which would otherwise move with the board when it is bumped."""
    is_loose_object = np.isin(stencil, (Surface.PAPER, Surface.CLOTH))
    (left, near) = to_stencil_pixel(0, 0)
    (right, far) = to_stencil_pixel(8, 8)
    is_loose_object[near:far, left:right] = False
    return np.where(is_loose_object, np.uint8(Surface.TABLE), stencil)
