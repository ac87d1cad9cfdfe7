"""A player's hand and arm, positioned by its fingertips."""

import numpy as np
from numpy.typing import ArrayLike

from training.materials import Surface
from training.scene import Body, build_pose
from training.solids import Solid, VoxelGrid
from training.view import FOREIGN, Floats

UPPER_ARM_LENGTH = 9
# The forearm rises at least this steeply, to pass over the pieces.
MIN_FOREARM_SLOPE = 0.35


class Arm:
    """The solids of one player's hand and upper arm, and their poses relative to the fingertips."""

    def __init__(self, hand: Solid, size: float, left_handed: bool, cuff: float) -> None:
        """`hand` points to +y. Its sleeve starts `cuff` squares behind the origin."""
        inside = compute_voxel_positions(hand, hand.distances < 0)
        fingertips = inside[inside[:, 2] < inside[:, 2].min() + 0.35].mean(axis=0)
        end = inside[inside[:, 1] < inside[:, 1].min() + 1]
        elbow = end.mean(axis=0)
        radius = float(np.ptp(end[:, 0])) / 2
        slope = np.arctan2(elbow[2] - fingertips[2], fingertips[1] - elbow[1])
        raised = build_pose(
            (0, 0, 0), 0, (-size if left_handed else size, size, size), min(slope - MIN_FOREARM_SLOPE, 0)
        )
        self.hand_pose = raised @ build_pose(-fingertips, 0, 1)
        self.upper_pose = self.hand_pose @ build_pose(elbow, 0, 1, -slope / 2)
        self.hand = hand
        self.upper = build_upper_arm(radius)
        self.cuff = cuff
        parts = ((self.hand, self.hand_pose, 3), (self.upper, self.upper_pose, 5))
        self.surface = np.vstack(
            [transform_points(find_surface_points(solid)[::step], transform) for solid, transform, step in parts]
        )

    def create_bodies(self, fingertips: ArrayLike, yaw: float) -> list[Body]:
        """Returns the hand and the upper arm, positioned at `fingertips` and rotated by `yaw`."""
        transform = build_pose(fingertips, yaw, 1)
        return [
            Body(self.hand, transform @ self.hand_pose, Surface.SKIN, FOREIGN, trim_plane=(0, -1, 0, -self.cuff)),
            Body(self.upper, transform @ self.upper_pose, Surface.SLEEVE, FOREIGN),
        ]

    def compute_surface_points(self, fingertips: ArrayLike, yaw: float) -> Floats:
        """Returns points on the surface of the hand and the arm, in table coordinates."""
        return transform_points(self.surface, build_pose(fingertips, yaw, 1))


def build_upper_arm(radius: float) -> Solid:
    """Returns an upper arm. Hand models end at the elbow, which a long reach brings into the frame."""
    outer_radius = 1.25 * radius
    space = VoxelGrid(
        (-outer_radius, -UPPER_ARM_LENGTH - outer_radius, -outer_radius),
        (outer_radius, outer_radius, outer_radius),
        0.12,
    )
    return space.create_solid(space.measure_capsule((0, 0, 0), (0, -UPPER_ARM_LENGTH, 0), 1.1 * radius, outer_radius))


def compute_voxel_positions(solid: Solid, mask: ArrayLike) -> Floats:
    """Returns the (x, y, z) of the voxels of `solid` that `mask` selects."""
    return solid.low + np.argwhere(mask)[:, ::-1] * solid.pitch


def find_surface_points(solid: Solid) -> Floats:
    """Returns the positions of the voxels within half a voxel of the surface of `solid`."""
    return compute_voxel_positions(solid, abs(solid.distances) < solid.pitch.min() / 2)


def transform_points(points: Floats, transform: Floats) -> Floats:
    """Applies the 4 by 4 matrix `transform` to `points`."""
    return points @ transform[:3, :3].T + transform[:3, 3]
