"""An infinite stream of training batches: newly rendered scenes mixed with real photos."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from training.assets import Assets
from training.materials import Surface
from training.photos import Photo, PhotoSampler
from training.scene import OUTLINE_HEIGHTS, Scene
from training.sensor import Sensor
from training.shared_shapes import SharedShapes, TypeCue
from training.tracer import RenderedImages, SceneBatch, Tracer, pack_scenes
from training.variety import generate_varied_shapes
from training.view import FOREIGN, NETWORK_VIEW, Floats

PHOTO_SHARE = 0.2
MOTION_BLUR_SHARE = 0.4
UNLABELLED = -100
APPEARANCE_SIZE = len(OUTLINE_HEIGHTS) + 4
# Batches are sampled from this many of the most recent scenes, of 0.9 MB each.
POOL_SIZE = 4000

SceneGenerator = Callable[[np.random.Generator, Assets, SharedShapes], Scene]


class Batch(NamedTuple):
    """One training batch of the board or pose model."""

    # In NETWORK_VIEW, from 0 to 255.
    images: Tensor
    grids: Tensor
    # The share of each square, margin included, that something foreign hides.
    hidden: Tensor
    # These two are NaN where unknown.
    offsets: Tensor
    appearances: Tensor
    # [boards, 2, 1]: whether the piece types, and whether the sides, can be told without examples.
    cues: Tensor
    # At every eighth pixel.
    pixel_labels: Tensor

    def flip_horizontally(self) -> Batch:
        """Returns the batch with its images and labels mirrored left to right."""
        flipped = Batch(*(part.flip(-1) for part in self))
        flipped.offsets[:, 0] *= -1
        return flipped


class SceneGroupDataset(IterableDataset[tuple[SceneBatch, list[Tensor]]]):
    """Yields groups of scenes and their labels, each group with a new chess set."""

    def __init__(self, generate_scene: SceneGenerator, assets: Assets, scenes: int, seed: int) -> None:
        self.generate_scene = generate_scene
        self.assets = assets
        self.scenes = scenes
        self.seed = seed

    def __iter__(self) -> Iterator[tuple[SceneBatch, list[Tensor]]]:
        cv2.setNumThreads(0)
        worker = get_worker_info()
        rng = np.random.default_rng([self.seed, worker.id if worker else 0])
        while True:
            shapes = generate_varied_shapes(rng, self.assets)
            scenes = [self.generate_scene(rng, self.assets, shapes) for _ in range(self.scenes)]
            grids = np.stack([scene.grid for scene in scenes])
            offsets = np.where(grids[:, None] > 0, np.stack([scene.offsets for scene in scenes]), np.nan)
            appearances = np.stack([describe_appearance(scene) for scene in scenes])
            cues = np.array([[[shapes.type_cue == TypeCue.CONVENTIONAL], [scene.has_lighter_side]] for scene in scenes])
            yield pack_scenes(scenes), [torch.from_numpy(labels) for labels in (grids, offsets, appearances, cues)]


def describe_appearance(scene: Scene) -> Floats:
    """Returns [APPEARANCE_SIZE, 8, 8] targets: each piece's outline and chroma (NaN where empty), then debris."""
    outlines = scene.outlines[(scene.grid - 1) % 6]
    colours = np.sqrt(scene.materials["colour"][np.where(scene.grid <= 6, Surface.WHITE, Surface.BLACK)])
    chromas = colours - colours.mean(2, keepdims=True)
    pieces = np.where(scene.grid[..., None] > 0, np.dstack([outlines, chromas]), np.nan)
    return np.dstack([pieces, scene.debris]).transpose(2, 0, 1).astype(np.float32)


class SamplePool:
    """A ring buffer of about `capacity` samples on a device. Each sample is one row of several tensors."""

    def __init__(self, capacity: int, device: torch.device) -> None:
        self.capacity = capacity
        self.device = device
        self.columns: list[Tensor] = []
        self.added_count = 0

    def add(self, columns: list[Tensor]) -> None:
        """Overwrites the oldest samples. Every call must add the same number."""
        count = len(columns[0])
        capacity = max(self.capacity // count, 1) * count
        if not self.columns:
            self.columns = [column.new_empty((capacity, *column.shape[1:]), device=self.device) for column in columns]
        start = self.added_count % capacity
        for stored, column in zip(self.columns, columns, strict=True):
            stored[start : start + count].copy_(column, non_blocking=True)
        self.added_count += count

    def sample(self, count: int) -> list[Tensor]:
        """Returns copies of `count` random samples."""
        indices = torch.randint(min(self.added_count, len(self.columns[0])), (count,), device=self.device)
        return [column[indices] for column in self.columns]


class BoardSamples:
    """Each batch renders `new_scene_count` scenes. Rendering costs more than augmentation, so scenes are reused."""

    def __init__(
        self,
        generate_scene: SceneGenerator,
        assets: Assets,
        photos: list[list[Photo]],
        device: torch.device,
        *,
        new_scene_count: int,
        workers: int,
        seed: int,
    ) -> None:
        rng = np.random.default_rng(seed)
        self.device = device
        loader = DataLoader(
            SceneGroupDataset(generate_scene, assets, new_scene_count, seed),
            None,
            num_workers=workers,
            pin_memory=device.type == "cuda",
        )
        self.groups = iter(loader)
        self.tracer = Tracer(assets.textures, device)
        self.sensor = Sensor(rng, device)
        self.photos = PhotoSampler(photos, rng, device) if photos else None
        self.pool = SamplePool(POOL_SIZE, device)

    def render_group(self) -> None:
        """Renders one group of scenes into the pool."""
        scene_batch, labels = next(self.groups)
        self.pool.add([self.tracer.render_planes(scene_batch, NETWORK_VIEW.size), *labels])

    def sample_batch(self, size: int) -> Batch:
        """Returns `size` augmented samples from the pool, some replaced by photos."""
        self.render_group()
        planes, grids, offsets, appearances, cues = self.pool.sample(size)
        light, labels = RenderedImages.from_planes(planes)
        foreign = (labels == FOREIGN)[:, None].to(light.dtype)
        if self.photos:
            # Rendered hands are composited over photos, so that the network cannot infer that a real image is
            # unoccluded.
            real = slice(self.sensor.rng.integers(round(1 / PHOTO_SHARE)), None, round(1 / PHOTO_SHARE))
            if count := len(light[real]):
                photos, photo_grids = self.photos.sample_batch(count)
                light[real] = torch.lerp(photos.to(light.dtype), light[real], foreign[real])
                grids[real] = torch.from_numpy(photo_grids).to(self.device, non_blocking=True)
                offsets[real] = torch.nan
                appearances[real] = torch.nan
                cues[real] = True
                labels[real] = UNLABELLED
        if count := int(MOTION_BLUR_SHARE * size):
            start = self.sensor.rng.integers(size - count + 1)
            moving = slice(start, start + count)
            light[moving], foreign[moving] = self.sensor.add_motion_blur(light[moving], foreign[moving])
        in_frame = self.sensor.sample_frame_mask(light)
        images = self.sensor.capture_images(light) * in_frame * 255
        hidden = functional.avg_pool2d(foreign * in_frame, NETWORK_VIEW.pixels_per_square)[:, 0].float()
        pixel_labels = (labels[:, 4::8, 4::8] * in_frame[:, 0, 4::8, 4::8]).long()
        batch = Batch(images, grids, hidden, offsets, appearances, cues, pixel_labels)
        return batch.flip_horizontally() if self.sensor.rng.random() < 0.5 else batch
