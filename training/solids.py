"""Shapes as signed distance fields on a grid, which is what the tracer draws."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage
from trimesh import Trimesh, sample

from training.view import Floats

# Empty voxels around a shape, so that its surface never touches the grid's edge.
PADDING = 3
OUTLINE_PIXEL = 0.005


@dataclass(eq=False)
class Solid:
    """A signed distance field sampled on a regular grid."""

    # Indexed z, y, x; negative inside.
    distances: Floats
    # The first voxel's position and the step between voxels, as x, y, z.
    low: Floats
    pitch: Floats

    @cached_property
    def heights(self) -> Floats:
        """The z coordinate of each layer of voxels."""
        return self.low[2] + self.pitch[2] * np.arange(len(self.distances))

    @cached_property
    def radii(self) -> Floats:
        """At each of `heights`, the radius of a disc as large as the cross-section."""
        return np.sqrt((self.distances < 0).sum(axis=(1, 2)) * self.pitch[0] * self.pitch[1] / np.pi)

    @cached_property
    def top(self) -> float:
        """The height of the highest layer that is inside the solid."""
        return float(self.heights[self.radii > 0][-1])

    def resize(self, width_scale: float, height_scale: float) -> Solid:
        """Returns a copy scaled by `width_scale` in x and y and by `height_scale` in z."""
        scale = np.array([width_scale, width_scale, height_scale])
        return Solid(self.distances * np.float32(min(width_scale, height_scale)), self.low * scale, self.pitch * scale)


class VoxelGrid:
    """A grid of points, with methods that return their signed distances to primitives."""

    def __init__(self, low: ArrayLike, high: ArrayLike, pitch: ArrayLike) -> None:
        self.pitch = np.broadcast_to(np.asarray(pitch, float), 3)
        self.low = np.asarray(low, float) - PADDING * self.pitch
        counts = np.ceil((np.asarray(high, float) - self.low) / self.pitch).astype(int) + PADDING + 1
        x, y, z = ((self.low[i] + self.pitch[i] * np.arange(counts[i])).astype(np.float32) for i in range(3))
        self.x = x[None, None, :]
        self.y = y[None, :, None]
        self.z = z[:, None, None]
        self.radius = np.hypot(self.x, self.y)
        self.angle = np.arctan2(self.y, self.x)

    def create_solid(self, distances: Floats) -> Solid:
        """Returns the solid with `distances` on this grid."""
        return Solid(distances.astype(np.float32, copy=False), self.low, self.pitch)

    def compute_offsets(self, centre: ArrayLike) -> tuple[Floats, Floats, Floats]:
        """Returns the points' x, y and z relative to `centre`."""
        x, y, z = np.asarray(centre, np.float32)
        return self.x - x, self.y - y, self.z - z

    def measure_ellipsoid(self, centre: ArrayLike, radii: ArrayLike) -> Floats:
        """Returns approximate signed distances to an axis-aligned ellipsoid."""
        x, y, z = self.compute_offsets(centre)
        a, b, c = np.broadcast_to(np.asarray(radii, np.float32), 3)
        return (np.sqrt((x / a) ** 2 + (y / b) ** 2 + (z / c) ** 2) - 1) * min(a, b, c)

    def measure_box(self, centre: ArrayLike, extents: ArrayLike) -> Floats:
        """Returns signed distances to an axis-aligned box with the side lengths `extents`."""
        x, y, z = (
            abs(coordinate) - np.float32(s / 2)
            for coordinate, s in zip(self.compute_offsets(centre), np.asarray(extents), strict=True)
        )
        outside = np.sqrt(np.maximum(x, 0) ** 2 + np.maximum(y, 0) ** 2 + np.maximum(z, 0) ** 2)
        across: Floats = np.maximum(x, y)
        farthest: Floats = np.maximum(across, z)
        return outside + farthest.clip(max=0)

    def measure_capsule(self, start: ArrayLike, end: ArrayLike, start_radius: float, end_radius: float) -> Floats:
        """Returns signed distances to a capsule that tapers from `start_radius` to `end_radius`."""
        x, y, z = self.compute_offsets(start)
        dx, dy, dz = np.asarray(end, np.float32) - np.asarray(start, np.float32)
        along = np.clip((x * dx + y * dy + z * dz) / (dx * dx + dy * dy + dz * dz), 0, 1)
        off_axis = np.sqrt((x - along * dx) ** 2 + (y - along * dy) ** 2 + (z - along * dz) ** 2)
        return off_axis - (np.float32(start_radius) + along * np.float32(end_radius - start_radius))


def compute_smooth_union(a: Floats, b: Floats, blend_radius: float) -> Floats:
    """Returns the union of the distance fields `a` and `b`, blended within `blend_radius`."""
    return np.minimum(a, b) - np.maximum(blend_radius - abs(a - b), 0) ** 2 / (4 * blend_radius)


def measure_polygon(outline: ArrayLike, across: Floats, up: Floats, rounding: float) -> Floats:
    """Returns signed distances from the points (`across`, `up`) to the polygon `outline` with rounded corners."""
    across, up = np.broadcast_arrays(across, up)
    origin = np.array([-0.75, -0.15])
    corners = (np.asarray(outline) - origin) / OUTLINE_PIXEL
    inside = np.zeros((int(corners[:, 1].max()) + 60, 300), np.uint8)
    cv2.fillPoly(inside, [np.round(corners * 16).astype(np.int32)], (1,), shift=4)
    to_inside, to_outside = (cv2.distanceTransform(m, cv2.DIST_L2, cv2.DIST_MASK_PRECISE) for m in (1 - inside, inside))
    signed = cv2.GaussianBlur(cv2.subtract(to_inside, to_outside), (0, 0), rounding / OUTLINE_PIXEL)
    columns, rows = (
        ((coordinate - float(start)) / OUTLINE_PIXEL).astype(np.float32).reshape(len(coordinate), -1)
        for coordinate, start in zip((across, up), origin, strict=True)
    )
    distances = cv2.remap(signed, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return OUTLINE_PIXEL * np.asarray(distances, np.float32).reshape(across.shape)


def voxelise_mesh(mesh: Trimesh, pitch: float) -> Solid:
    """Rasterises the surface of `mesh` and fills its interior, which also works for open meshes."""
    fine = pitch / 2
    low = mesh.bounds[0] - PADDING * pitch
    points = sample.sample_surface(mesh, int(9 * mesh.area / fine**2), seed=0)[0]
    shell = np.zeros(np.ceil((mesh.extents + 2 * PADDING * pitch) / fine).astype(int)[::-1] + 1, bool)
    shell[tuple(np.round((points - low) / fine).astype(int).T[::-1])] = True
    # Many piece meshes have no underside, so a floor closes them during the fill.
    floor = 2 * PADDING + 1
    sealed = ndimage.binary_dilation(shell)
    sealed[:floor] = True
    inside = ndimage.binary_erosion(ndimage.binary_fill_holes(sealed)) | shell
    inside[:floor] = shell[:floor]
    signed = ndimage.distance_transform_edt(~inside) - ndimage.distance_transform_edt(inside)
    distances = ndimage.gaussian_filter(signed.astype(np.float32), 1.1)[::2, ::2, ::2] * np.float32(fine)
    return Solid(distances, low, np.full(3, pitch))
