"""An endless stream of training batches for the piece model: rendered crops mixed with real ones."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader

from training.assets import Assets
from training.crop import CROP_HEIGHT, CROP_WIDTH
from training.piece_network import Posture
from training.piece_photos import PhotoCrops, PhotoCropSampler
from training.piece_scenes import CROPS_PER_BOARD, CropLabels, PieceSceneDataset
from training.samples import SamplePool
from training.sensor import Sensor
from training.shared_shapes import TypeCue
from training.tracer import RenderedImages, Tracer
from training.view import FOREIGN

PHOTO_SHARE = 0.17
# A pair takes 2.6 MB.
POOL_PAIR_COUNT = 1000
# The sensor treats the crops of a pair as one image of this many rows and columns, so that they share its faults.
MOSAIC_SIDE = 8
# A crop is FOREIGN once a hand or an arm hides this share of it.
MAX_HIDDEN_SHARE = 0.45


class CropBatch(NamedTuple):
    """One training batch of the piece model."""

    # [pairs, 2 * CROPS_PER_BOARD, 3, CROP_HEIGHT, CROP_WIDTH], from 0 to 255.
    images: Tensor
    labels: CropLabels


class PieceSamples:
    """Each batch renders `new_scene_count` pairs of boards, and is sampled from the most recent pairs."""

    def __init__(
        self,
        assets: Assets,
        photos: list[list[PhotoCrops]],
        device: torch.device,
        *,
        new_scene_count: int,
        workers: int,
        seed: int,
    ) -> None:
        self.rng = np.random.default_rng(seed)
        self.device = device
        dataset = PieceSceneDataset(assets, new_scene_count, seed)
        self.groups = iter(DataLoader(dataset, None, num_workers=workers, pin_memory=device.type == "cuda"))
        self.tracer = Tracer(assets.textures, device)
        self.sensor = Sensor(self.rng, device, min_resolution=0.4)
        self.photos = PhotoCropSampler(photos, self.rng, device) if photos else None
        self.pool = SamplePool(POOL_PAIR_COUNT, device)

    def render_group(self) -> None:
        """Renders one group of pairs into the pool."""
        scene_batch, rays, labels = next(self.groups)
        planes = self.tracer.render_planes(scene_batch, (CROP_WIDTH, CROP_HEIGHT), views=rays)
        self.pool.add([planes.unflatten(0, (-1, 2 * CROPS_PER_BOARD)), *labels])

    def sample_batch(self, pair_count: int) -> CropBatch:
        """Returns `pair_count` pairs of boards."""
        self.render_group()
        planes, *columns = self.pool.sample(pair_count)
        labels = CropLabels(*columns)
        light, pixel_labels = (
            part.unflatten(0, (pair_count, -1)) for part in RenderedImages.from_planes(planes.flatten(0, 1))
        )
        hidden_shares = (pixel_labels == FOREIGN).float().mean((2, 3))
        labels.classes.masked_fill_(hidden_shares > MAX_HIDDEN_SHARE, FOREIGN)
        in_frame = self.compute_frame_mask(labels)
        photo_count = int(pair_count * PHOTO_SHARE + self.rng.random())
        if self.photos and photo_count:
            start = self.rng.integers(pair_count - photo_count + 1)
            real = slice(start, start + photo_count)
            light[real], labels.geometry[real], labels.classes[real] = self.photos.sample(photo_count)
            labels.postures[real] = Posture.UPRIGHT
            labels.corrections[real] = torch.nan
            labels.type_cues[real] = TypeCue.CONVENTIONAL
            labels.has_lighter_side[real] = True
            in_frame[real] = True
        images = split_mosaic(self.sensor.capture_images(tile_crops(self.vary_light(light)))) * in_frame * 255
        if self.rng.random() < 0.5:
            images = images.flip(-1)
            labels.corrections[..., 0] *= -1
        return CropBatch(images, labels)

    def vary_light(self, light: Tensor) -> Tensor:
        """Changes the brightness and colour of the light between the two boards of a pair, and a little by crop."""
        pair_count = len(light)
        gains = self.sensor.sample_normal(0.1, pair_count, 2, 1, 3) + self.sensor.sample_normal(
            0.25, pair_count, 2, 1, 1
        )
        gains = gains * self.sensor.sample_uniform(0, 1.5, pair_count, 1, 1, 1)
        gains = gains + self.sensor.sample_normal(0.08, pair_count, 2, CROPS_PER_BOARD, 1)
        return light * gains.exp().view(pair_count, -1, 3, 1, 1)

    def compute_frame_mask(self, labels: CropLabels) -> Tensor:
        """Returns False where the frame ends: at the board's edge if it is rectified, and near it in some others."""
        pair_count = len(labels.classes)
        columns = torch.arange(CROP_WIDTH, device=self.device)
        rows = torch.arange(CROP_HEIGHT, device=self.device)[:, None]
        matrices = labels.homographies[..., None, None]
        x, y, scale = (matrices[:, :, :, 0] * columns + matrices[:, :, :, 1] * rows + matrices[:, :, :, 2]).unbind(2)
        distances = torch.maximum((x / scale - 4).abs(), (y / scale - 4).abs()) - 4
        margins = (7 * torch.rand(pair_count, 1, 1, 1, device=self.device)) ** 2
        return (distances < margins * labels.geometry[:, :, :1, None])[:, :, None]


def tile_crops(crops: Tensor) -> Tensor:
    """Tiles the crops of each pair into one image."""
    tiles = crops.unflatten(1, (MOSAIC_SIDE, MOSAIC_SIDE)).permute(0, 3, 1, 4, 2, 5)
    return tiles.reshape(len(crops), 3, MOSAIC_SIDE * CROP_HEIGHT, MOSAIC_SIDE * CROP_WIDTH)


def split_mosaic(mosaics: Tensor) -> Tensor:
    """Inverts tile_crops."""
    tiles = mosaics.reshape(len(mosaics), 3, MOSAIC_SIDE, CROP_HEIGHT, MOSAIC_SIDE, CROP_WIDTH)
    return tiles.permute(0, 2, 4, 1, 3, 5).flatten(1, 2)
