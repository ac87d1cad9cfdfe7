"""Piece crops from labelled real photos."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from training.crop import CROP_HEIGHT, CROP_WIDTH, compute_crop_homographies, estimate_camera_position, is_rectified
from training.network import BoardNet
from training.piece_scenes import CROPS_PER_BOARD, MIN_EMPTY_CROPS
from training.view import NETWORK_VIEW, Bytes, Floats, Ints, parse_placement

# Never trained on by the piece model, so that they can choose among models.
VALIDATION_SETS = ["clay-rosewood", "jialin-vinyl", "li-magnetic", "xie-wood"]
# Stored crops have this many more pixels on each side, for random shifts and rotations.
MARGIN = 12
BOARD_CORNERS = np.array([(0, 0), (8, 0), (8, 8), (0, 8)], np.float32)


class PhotoCrops(NamedTuple):
    """The crops of one photo, with MARGIN: every piece, then some empty squares."""

    images: Bytes
    geometry: Floats
    classes: Ints


def extract_crop(image: Bytes, crop_to_image: Floats, margin: int = 0) -> Bytes:
    """Samples a crop bilinearly at twice its resolution and halves it, which is what the Go package does."""
    fine_to_crop = np.array([[0.5, 0, -0.25 - margin], [0, 0.5, -0.25 - margin], [0, 0, 1]])
    size = (CROP_WIDTH + 2 * margin, CROP_HEIGHT + 2 * margin)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    fine = cv2.warpPerspective(image, crop_to_image @ fine_to_crop, (2 * size[0], 2 * size[1]), flags=flags)
    return np.asarray(cv2.resize(fine, size, interpolation=cv2.INTER_AREA), np.uint8)


def load_photo_crops(directory: Path, line: str, board_model: BoardNet) -> PhotoCrops:
    """Crops the photo of one line of labels.jsonl at the bases that `board_model` estimates."""
    label = json.loads(line)
    image = np.asarray(cv2.imread(str(directory / label["file"])), np.uint8)
    corners = np.array([label["corners"][name] for name in ("a1", "h1", "h8", "a8")], np.float32)
    grid = parse_placement(label["placement"])
    if cv2.contourArea(corners, oriented=True) > 0:  # a mirrored image
        corners = corners[::-1].copy()
        grid = grid[::-1]
    quarter_turns = int(np.argmax(corners[:, 1] + np.roll(corners[:, 1], -1)))
    corners = np.roll(corners, -quarter_turns, axis=0)
    classes = np.rot90(grid, -quarter_turns).ravel()

    view = cv2.warpPerspective(
        image, cv2.getPerspectiveTransform(corners, NETWORK_VIEW.compute_corners()), NETWORK_VIEW.size
    )
    device = next(board_model.parameters()).device
    with torch.no_grad():
        offsets = board_model(torch.from_numpy(view).to(device).permute(2, 0, 1)[None].float()).offsets
    empty_squares = np.random.default_rng(len(line)).permutation(np.flatnonzero(classes == 0))
    squares = np.concatenate([np.flatnonzero(classes), empty_squares[: 2 + np.count_nonzero(classes) // 3]])
    rows, columns = np.divmod(squares, 8)
    bases = np.stack([columns + 0.5, 7.5 - rows], 1)
    bases += (classes[squares, None] > 0) * offsets[0].cpu().numpy()[:, rows, columns].T

    size = (image.shape[1], image.shape[0])
    board_to_image = np.asarray(cv2.getPerspectiveTransform(BOARD_CORNERS, corners), float)
    camera = None if is_rectified(corners, size) else estimate_camera_position(board_to_image, size)
    homographies, geometry = compute_crop_homographies(bases, camera)
    images = np.stack([extract_crop(image, board_to_image @ homography, MARGIN) for homography in homographies])
    return PhotoCrops(images, geometry.astype(np.float32), classes[squares])


def load_crop_sets(directory: Path, board_model: BoardNet) -> dict[str, list[PhotoCrops]]:
    """Returns the crops of each subdirectory that has a labels.jsonl, by its name."""
    sets = {}
    with ThreadPoolExecutor(4) as pool:
        for path in sorted(directory.glob("*/labels.jsonl")):
            lines = path.read_text(encoding="utf-8").splitlines()
            jobs = [pool.submit(load_photo_crops, path.parent, line, board_model) for line in lines]
            sets[path.parent.name] = [job.result() for job in jobs]
    if not sets:
        raise SystemExit(f"{directory} has no */labels.jsonl")
    return sets


class PhotoCropSampler:
    """Draws pairs of boards' worth of real crops, each pair from one set, with random shifts and rotations."""

    def __init__(self, sets: list[list[PhotoCrops]], rng: Generator, device: torch.device) -> None:
        self.rng = rng
        self.device = device
        photos = [photo for photo_set in sets for photo in photo_set]
        columns = [np.concatenate(column) for column in zip(*photos, strict=True)]
        self.images, self.geometry, self.classes = (torch.from_numpy(column).to(device) for column in columns)
        ends = np.cumsum([sum(len(photo.classes) for photo in photo_set) for photo_set in sets])
        set_indices = np.split(np.arange(ends[-1]), ends[:-1])
        self.piece_indices = [indices[columns[2][indices] > 0] for indices in set_indices]
        self.empty_indices = [indices[columns[2][indices] == 0] for indices in set_indices]

    def choose_board(self, set_index: int) -> Ints:
        """Returns the indices of a run of consecutive pieces, which are mostly of one photo, and of empty squares."""
        pieces = self.piece_indices[set_index]
        run = (self.rng.integers(len(pieces)) + np.arange(CROPS_PER_BOARD - MIN_EMPTY_CROPS)) % len(pieces)
        return np.concatenate([pieces[run], self.rng.choice(self.empty_indices[set_index], MIN_EMPTY_CROPS)])

    def sample(self, pair_count: int) -> tuple[Tensor, Tensor, Tensor]:
        """Returns linear light, geometry and classes, each starting with [pair_count, 2 * CROPS_PER_BOARD]."""
        set_indices = self.rng.integers(len(self.piece_indices), size=pair_count).repeat(2)
        chosen = torch.from_numpy(np.concatenate([self.choose_board(int(index)) for index in set_indices]))
        indices = chosen.to(self.device, non_blocking=True)
        count = len(indices)
        geometry = self.geometry[indices]
        is_rectified_crop = geometry[:, 0] == 0
        angles = 0.07 * torch.randn(count, device=self.device)
        angles += is_rectified_crop * torch.randint(2, (count,), device=self.device) * torch.pi
        scales = torch.exp(0.07 * torch.randn(count, 1, 1, device=self.device))
        transforms = torch.stack([angles.cos(), -angles.sin(), angles.sin(), angles.cos()], 1).view(-1, 2, 2) * scales
        transforms[:, :, 0] *= CROP_WIDTH * (2 * torch.randint(2, (count, 1), device=self.device) - 1)
        transforms[:, :, 1] *= CROP_HEIGHT
        transforms = torch.cat([transforms, 4 * torch.randn(count, 2, 1, device=self.device)], 2)
        transforms[:, 0] /= CROP_WIDTH + 2 * MARGIN
        transforms[:, 1] /= CROP_HEIGHT + 2 * MARGIN
        grid = functional.affine_grid(transforms, [count, 3, CROP_HEIGHT, CROP_WIDTH], align_corners=False)
        light = (self.images[indices].permute(0, 3, 1, 2) / 255) ** 2
        light = functional.grid_sample(light, grid, padding_mode="border", align_corners=False)
        shape = (pair_count, 2 * CROPS_PER_BOARD)
        return light.unflatten(0, shape), geometry.unflatten(0, shape), self.classes[indices].view(shape)
