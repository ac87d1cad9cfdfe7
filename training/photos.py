"""Labelled real photos, rectified as the daemon would."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from training.view import NETWORK_VIEW, Bytes, Ints, parse_placement

# Photos are stored with the far margin on all four sides, so that they can be rotated.
STORED_VIEW = replace(NETWORK_VIEW, left=-2, right=10, near=-2)


@dataclass
class Photo:
    """A rectified photo and the classes of its squares."""

    # In STORED_VIEW, with the camera at the near side.
    image: Bytes
    grid: Ints
    overhead: bool


class PhotoSampler:
    """Samples photos with random splices and warps, to prevent overfitting to the few that exist."""

    def __init__(self, sets: list[list[Photo]], rng: Generator, device: torch.device) -> None:
        self.sets = sets
        self.rng = rng
        self.device = device
        self.pixels = {id(p): torch.from_numpy(p.image).to(device) for photos in sets for p in photos}
        weights = np.sqrt([len(photos) for photos in sets])
        self.set_probabilities = weights / weights.sum()

    def sample_batch(self, count: int) -> tuple[Tensor, Ints]:
        """Returns `count` linear images in NETWORK_VIEW, and their grids."""
        images, grids = zip(*(self.sample_spliced_photo() for _ in range(count)), strict=True)
        light = (torch.stack(images).permute(0, 3, 1, 2) / 255) ** 2
        warp = torch.eye(2, 3, device=self.device) + 0.006 * torch.randn(count, 2, 3, device=self.device)
        light = functional.grid_sample(
            light, functional.affine_grid(warp, list(light.shape), False), align_corners=False
        )
        left, top = STORED_VIEW.to_pixel(NETWORK_VIEW.left, NETWORK_VIEW.far)
        width, height = NETWORK_VIEW.size
        return light[..., top : top + height, left : left + width], np.stack(grids)

    def sample_spliced_photo(self) -> tuple[Tensor, Ints]:
        """Returns a random image and its grid, half the time joined at a file to another of the same set."""
        photos = self.sets[self.rng.choice(len(self.sets), p=self.set_probabilities)]
        image, grid = self.rotate_photo(photos[self.rng.integers(len(photos))])
        if self.rng.random() < 0.5:
            other_image, other_grid = self.rotate_photo(photos[self.rng.integers(len(photos))])
            file = int(self.rng.integers(1, 8))
            seam = STORED_VIEW.to_pixel(file, 0)[0]
            image = torch.cat([image[:, :seam], other_image[:, seam:]], 1)
            grid = np.hstack([grid[:, :file], other_grid[:, file:]])
        return image, grid

    def rotate_photo(self, photo: Photo) -> tuple[Tensor, Ints]:
        """Returns the image and grid of `photo`, randomly rotated always if it is overhead and otherwise rarely."""
        quarter_turns = int(self.rng.integers(4)) if photo.overhead or self.rng.random() < 0.15 else 0
        return self.pixels[id(photo)].rot90(quarter_turns), np.rot90(photo.grid, quarter_turns)


def load_photo_sets(directory: Path) -> list[list[Photo]]:
    """Returns the photos of each subdirectory that has a labels.jsonl, which is one chess set."""
    sets = [
        [load_photo(labels.parent, line) for line in labels.read_text(encoding="utf-8").splitlines()]
        for labels in sorted(directory.glob("*/labels.jsonl"))
    ]
    if not sets:
        raise SystemExit(f"{directory} has no */labels.jsonl")
    return sets


def load_photo(directory: Path, line: str) -> Photo:
    """Loads and rectifies the photo that one `line` of labels.jsonl describes."""
    label = json.loads(line)
    image = cv2.imread(str(directory / label["file"]))
    if image is None:
        raise SystemExit(f"cannot read {directory / label['file']}")
    corners = np.array([label["corners"][name] for name in ("a1", "h1", "h8", "a8")], np.float32)
    grid = parse_placement(label["placement"])
    if cv2.contourArea(corners, oriented=True) > 0:  # a mirrored image
        corners = corners[::-1].copy()
        grid = grid[::-1]
    sides = np.linalg.norm(corners - np.roll(corners, -1, axis=0), axis=1)
    quarter_turns = int(np.argmax(corners[:, 1] + np.roll(corners[:, 1], -1)))
    scale = min(1.0, 1.3 * 8 * STORED_VIEW.pixels_per_square / float(sides.max()))
    image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    matrix = cv2.getPerspectiveTransform(
        (np.roll(corners, -quarter_turns, axis=0) + 0.5) * scale - 0.5, STORED_VIEW.compute_corners()
    )
    return Photo(
        image=np.asarray(cv2.warpPerspective(image, matrix, STORED_VIEW.size), np.uint8),
        grid=np.rot90(grid, -quarter_turns),
        overhead=bool(sides.max() < 1.12 * sides.min()),
    )
