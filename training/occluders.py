"""Procedural solids that occlude a board, in squares, with their lowest point near the origin."""

import numpy as np
from numpy.random import Generator

from training.solids import Solid, VoxelGrid, compute_smooth_union


def generate_hand(rng: Generator) -> Solid:
    """Returns a hand and its forearm, pointing towards +y."""
    uniform = rng.uniform
    space = VoxelGrid((-1.7, -12, 0), (1.4, 1.1, 3.6), (0.08, 0.11, 0.09))
    height = uniform(0.6, 1.4)
    curl = uniform(0, 1)
    spread = uniform(0.6, 1.6)
    wrist = (0, -2.4, height + uniform(0, 0.4))
    body = space.measure_ellipsoid((0, -1.5, height), (uniform(0.72, 0.9), 1.05, uniform(0.3, 0.42)))
    finger = uniform(0.15, 0.2)
    for x in (-0.55, -0.19, 0.19, 0.55):
        bend = np.clip(curl + uniform(-0.35, 0.35), 0, 1)
        middle = (x * (1 + 0.25 * spread), -0.1 - 0.4 * abs(x), height + 0.15 - 0.4 * bend)
        tip = (x * spread * uniform(1, 1.3), 0.8 - 1.4 * bend - 0.6 * abs(x), 0.15 + (1 - bend) * height * 0.7)
        body = compute_smooth_union(
            body, space.measure_capsule((x, -0.9, height + 0.08), middle, 1.1 * finger, finger), 0.12
        )
        body = np.minimum(body, space.measure_capsule(middle, tip, finger, 0.8 * finger))
    knuckle = (-uniform(0.9, 1.25), -1.25, height * 0.65)
    body = compute_smooth_union(body, space.measure_capsule((-0.4, -2, height), knuckle, 0.36, 0.2), 0.25)
    body = np.minimum(body, space.measure_capsule(knuckle, (-uniform(0.3, 1.45), -0.45, 0.2), 0.21, 0.16))
    arm = space.measure_capsule(
        wrist, (uniform(-0.5, 0.2), -11, uniform(1.2, 2.3)), uniform(0.42, 0.55), uniform(0.65, 1)
    )
    if rng.random() < 0.5:
        folds = np.sin(space.y * uniform(2, 6) + 2 * np.sin(space.x * uniform(1, 4)) + space.z * uniform(0, 4))
        arm = arm - np.clip(-uniform(2.6, 4) - space.y, 0, 0.3) * (0.5 + uniform(0.1, 0.35) * folds)
    return space.create_solid(0.85 * compute_smooth_union(body, arm, 0.3))


def generate_robot_arm(rng: Generator) -> Solid:
    """Returns a gripper above the origin, on a jointed arm or a gantry."""
    uniform = rng.uniform
    space = VoxelGrid((-1.8, -11, 0), (1.8, 1.2, 5.2), (0.08, 0.14, 0.1))
    gap = uniform(0.15, 0.5)
    wrist = uniform(2.2, 3.4)
    radius = uniform(0.18, 0.65)
    parts = [space.measure_box((side * gap, 0, 0.6), (uniform(0.14, 0.22), 0.35, 1.2)) for side in (-1, 1)]
    parts.append(space.measure_box((0, 0, 1.6), (uniform(0.8, 1.8), uniform(0.6, 1.2), 0.9)))
    parts.append(space.measure_box((0, -0.3, wrist), (uniform(0.8, 1.6), uniform(1, 2), 0.9)))
    parts.append(space.measure_capsule((0, 0, 1.8), (0, 0, wrist), 0.8 * radius, radius))
    if rng.random() < 0.5:
        elbow = (uniform(-0.8, 0.8), -5, wrist + uniform(0, 0.9))
        parts += [
            space.measure_capsule((0, 0, wrist), elbow, radius, radius),
            space.measure_capsule(elbow, (0, -10.2, 1), radius, radius),
        ]
        parts.append(space.measure_ellipsoid(elbow, radius * uniform(1, 1.4)))
    else:
        rail = uniform(0, 0.8)
        parts += [space.measure_box((side * rail, -5, wrist), (uniform(0.2, 0.7), 11.5, 0.5)) for side in (-1, 1)]
    return space.create_solid(np.minimum.reduce(parts))


def generate_clutter(rng: Generator) -> Solid:
    """Returns a box or an ellipsoid about two squares wide, which approximates a head, cup, phone or clock."""
    uniform = rng.uniform
    space = VoxelGrid((-1.2, -1.2, 0), (1.2, 1.2, 2.2), 0.07)
    if rng.random() < 0.5:
        extents = uniform((0.3, 1, 0.15), (2, 2.2, 1.3))
        return space.create_solid(space.measure_box((0, 0, extents[2] / 2 + 0.05), extents) - 0.05)
    radii = uniform(0.7, 1.05, 3)
    ripples = np.sin(space.angle * int(rng.integers(3, 20)) + space.z * uniform(0, 5)) * np.minimum(space.radius, 1)
    return space.create_solid(space.measure_ellipsoid((0, 0, radii[2]), radii) + uniform(0, 0.03) * ripples)
