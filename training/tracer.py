"""Compiles the ray tracer in tracer.cu, and serialises scenes in its memory layout."""

from __future__ import annotations

import ctypes
import subprocess
import tempfile
from collections.abc import Iterable
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from training.materials import MATERIAL, Surface
from training.scene import LIGHT, MAX_BODIES, Body, Scene
from training.solids import Solid
from training.view import FOREIGN, Bytes, Floats

BANDS = 32
RAYS_PER_PIXEL = 2
WHITE_LEVEL = 4096
# Stored distances are integer multiples of this, in squares.
DISTANCE_UNIT = 1 / 4000
PIECE_PENUMBRA = 0.28
OCCLUDER_PENUMBRA = 1.2

VECTOR = ("f4", 3)
AFFINE = ("f4", (4, 3))
BODY = np.dtype(
    [("to_voxel", *AFFINE)]
    + [(name, *VECTOR) for name in ("last", "pitch", "low", "high", "bulge", "trim_normal")]
    + [(name, "f4") for name in ("trim_level", "unit", "penumbra", "brightness")]
    + [(name, "i4") for name in ("first_voxel", "material", "trim_material", "label")]
)
SCENE = np.dtype(
    [("started", "u8", (2, BANDS)), ("unfinished", "u8", (2, BANDS)), ("rays", *AFFINE), ("board_transform", *AFFINE),
     ("ambient", *VECTOR), ("ripple", *VECTOR), ("unevenness", "f4"), ("seed", "f4"), ("stencil", "i4"),
     ("lights", LIGHT, 3), ("materials", MATERIAL, len(Surface)), ("bodies", BODY, MAX_BODIES)],
    align=True,
)  # fmt: skip
BOX_CORNERS = np.array(list(np.ndindex(2, 2, 2)))


class SceneBatch(NamedTuple):
    """Serialised scenes that share their voxels and stencils."""

    scenes: Tensor
    voxels: Tensor
    stencils: Tensor


class PackedSolids(NamedTuple):
    """The concatenated voxels of several solids, and the index at which each starts."""

    first_voxels: dict[Solid, int]
    voxels: NDArray[np.int16]


def pack_solids(solids: Iterable[Solid]) -> PackedSolids:
    """Quantises and concatenates the distance fields of the distinct `solids`."""
    distinct = list(dict.fromkeys(solids))
    first_voxels = dict(
        zip(distinct, accumulate((solid.distances.size for solid in distinct), initial=0), strict=False)
    )
    distances = np.concatenate([np.zeros(0, np.float32), *(solid.distances.ravel() for solid in distinct)])
    return PackedSolids(first_voxels, (np.minimum(distances, 8) * (1 / DISTANCE_UNIT)).astype(np.int16))


def pack_scenes(scenes: list[Scene], shapes: PackedSolids | None = None) -> SceneBatch:
    """Serialises `scenes`. Passing `shapes` avoids packing the same solids for each frame of a video."""
    first_voxels, voxels = shapes or pack_solids(body.solid for scene in scenes for body in scene.bodies)
    stencils = {id(scene.stencil): scene.stencil for scene in scenes}
    records = np.zeros(len(scenes), SCENE)
    for record, scene in zip(records, scenes, strict=True):
        record["rays"] = np.vstack([scene.rays.T, scene.camera])
        record["stencil"] = list(stencils).index(id(scene.stencil))
        for name in ("board_transform", "ambient", "ripple", "unevenness", "seed", "lights", "materials"):
            record[name] = getattr(scene, name)
        if scene.bodies:
            bodies = record["bodies"][: len(scene.bodies)]
            fill_body_records(bodies, scene.bodies, first_voxels)
            record["started"], record["unfinished"] = compute_band_masks(bodies)
    parts = records.view(np.uint8).reshape(len(scenes), -1), voxels, np.stack(list(stencils.values()))
    return SceneBatch(*map(torch.from_numpy, parts))


def fill_body_records(records: NDArray[Any], bodies: list[Body], first_voxels: dict[Solid, int]) -> None:
    """Writes `bodies` into the BODY array `records`."""
    poses = np.array([body.pose for body in bodies])
    low, pitch = np.array([(body.solid.low, body.solid.pitch) for body in bodies]).swapaxes(0, 1)
    last = np.array([body.solid.distances.shape[::-1] for body in bodies]) - 1
    to_local = np.linalg.inv(poses)
    scales = np.linalg.norm(poses[:, :3, :3], axis=1)
    to_voxel = to_local[:, :3].copy()
    to_voxel[:, :, 3] -= low
    corners = (low[:, None] + BOX_CORNERS * (last * pitch)[:, None]) @ poses[:, :3, :3].mT + poses[:, None, :3, 3]
    upright = poses[:, 2, 2] > 0.999 * scales[:, 2]
    trims = np.einsum("bi,bij->bj", np.array([body.trim_plane for body in bodies]), to_local)
    records["to_voxel"] = (to_voxel / pitch[..., None]).mT
    records["last"] = last
    records["pitch"] = pitch * scales
    records["low"] = corners.min(axis=1)
    records["high"] = corners.max(axis=1)
    records["trim_normal"] = trims[:, :3]
    records["trim_level"] = -trims[:, 3]
    records["unit"] = DISTANCE_UNIT * scales.min(axis=1)
    records["first_voxel"] = [first_voxels[body.solid] for body in bodies]
    for name in ("bulge", "brightness", "material", "trim_material", "label"):
        records[name] = [getattr(body, name) for body in bodies]
    # An upright piece is round, so its box need not grow with its yaw.
    standing = upright & (records["label"] > 0) & (records["label"] < FOREIGN)
    radius = 1.05 * (abs(low) * scales)[standing, :2].max(axis=1, keepdims=True)
    records["low"][standing, :2], records["high"][standing, :2] = (poses[standing, :2, 3] + s * radius for s in (-1, 1))
    records["penumbra"] = np.where(records["label"] == FOREIGN, OCCLUDER_PENUMBRA, PIECE_PENUMBRA)


def compute_bounding_box(body: Body, padding: float) -> Floats:
    """Returns the corners of the box outside which the tracer ignores `body`, enlarged by `padding`."""
    record = np.zeros(1, BODY)
    fill_body_records(record, [body], {body.solid: 0})
    return np.where(BOX_CORNERS, record["high"] + padding, record["low"] - padding)


def compute_band_masks(bodies: NDArray[Any]) -> tuple[NDArray[np.uint64], NDArray[np.uint64]]:
    """Returns the bit masks of the bodies near each band. Occluders are too tall to cull, so are in every band."""
    radius = np.where(bodies["label"] == FOREIGN, np.inf, bodies["penumbra"])
    edges = np.concatenate([[-np.inf], np.arange(1, BANDS) / 2 - 4, [np.inf]])[:, None]
    low = bodies["low"].T[:2, None] - radius
    high = bodies["high"].T[:2, None] + radius
    bits = np.uint64(1) << np.arange(len(bodies), dtype=np.uint64)
    return ((low <= edges[1:]) * bits).sum(axis=2), ((high >= edges[:-1]) * bits).sum(axis=2)


class RenderedImages(NamedTuple):
    """A batch of the tracer's output."""

    # Linear BGR, where 1 is white on the lit table.
    light: Tensor
    # The class or FOREIGN that each pixel shows.
    labels: Tensor

    @staticmethod
    def from_planes(planes: Tensor) -> RenderedImages:
        """Converts the int16 `planes` that Tracer.render_planes returns."""
        precision = torch.float16 if planes.is_cuda else torch.float32
        return RenderedImages(planes[:, :3].to(precision) / WHITE_LEVEL, planes[:, 3])


def select_device() -> torch.device:
    """Returns the CUDA device if one is available, otherwise the CPU."""
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


class Tracer:
    """Compiles tracer.cu for `device` and renders scenes with it."""

    def __init__(self, textures: Bytes, device: torch.device) -> None:
        self.device = device
        self.textures = torch.from_numpy(textures).to(device)
        if device.type == "cuda":
            compiler = "nvcc -std=c++20 -arch=native --use_fast_math -Xcompiler -fPIC"
        else:
            compiler = "g++ -x c++ -std=c++23 -march=native -fopenmp -fPIC"
            compiler += " -ffinite-math-only -fno-math-errno -fno-signed-zeros"
        with tempfile.TemporaryDirectory() as directory:
            library = Path(directory) / "tracer.so"
            source = Path(__file__).with_suffix(".cu")
            subprocess.run([*compiler.split(), "-O3", "-shared", source, "-o", library], check=True)
            self.library = ctypes.CDLL(str(library))
        if self.library.get_scene_size() != SCENE.itemsize:
            raise RuntimeError("sizeof(Scene) in tracer.cu differs from SCENE.itemsize")

    def render_planes(
        self,
        scene_batch: SceneBatch,
        size: tuple[int, int],
        ray_counts: Bytes | None = None,
        views: Tensor | None = None,
    ) -> Tensor:
        """Returns four planes for each image, which RenderedImages.from_planes converts.

        `ray_counts` gives the rays for each pixel; a pixel with 0 stays zero. `views`, of shape [scenes, images, 3, 3],
        replaces Scene.rays, and so renders several images of each scene.
        """
        width, height = size
        views_per_scene = 1 if views is None else views.shape[1]
        image_count = len(scene_batch.scenes) * views_per_scene
        planes = torch.zeros((image_count, 4, height, width), dtype=torch.int16, device=self.device)
        ray_count_tensor = None if ray_counts is None else torch.from_numpy(ray_counts)
        affines = None if views is None else torch.nn.functional.pad(views.mT, (0, 0, 0, 1)).contiguous()
        tensors = [
            None if tensor is None else tensor.to(self.device, non_blocking=True)
            for tensor in (*scene_batch, self.textures, planes, ray_count_tensor, affines)
        ]
        addresses = [0 if tensor is None else tensor.data_ptr() for tensor in tensors]
        if error := self.library.render_images(
            (ctypes.c_int64 * 11)(*addresses, image_count, views_per_scene, width, height)
        ):
            raise RuntimeError(f"the tracer failed with CUDA error {error}")
        return planes

    def render_image(self, scene: Scene, size: tuple[int, int]) -> Bytes:
        """Returns `scene` as an 8-bit BGR image without sensor noise."""
        light = RenderedImages.from_planes(self.render_planes(pack_scenes([scene]), size)).light[0]
        return (255 * light.clamp(max=1).sqrt()).byte().permute(1, 2, 0).cpu().contiguous().numpy()
