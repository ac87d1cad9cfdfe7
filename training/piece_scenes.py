"""Pairs of rendered boards of one set, with the crops that the piece model trains on."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.utils.data import IterableDataset, get_worker_info

from training.assets import Assets
from training.crop import compute_crop_homographies, compute_crop_rays
from training.piece_network import Posture
from training.positions import START_GRID
from training.scene import (
    MAX_BODIES,
    ScaledPieceSet,
    Scene,
    compute_orbit_point,
    generate_occluder,
    generate_side_objects,
    populate_scene,
    sample_camera,
)
from training.shared_shapes import SharedShapes
from training.tracer import SceneBatch, pack_scenes
from training.variety import SideColouring, add_debris, generate_varied_shapes
from training.view import FOREIGN, Floats

CROPS_PER_BOARD = 32
MIN_EMPTY_CROPS = 3
RECTIFIED_SHARE = 0.14
ROOK = 4


class CropLabels(NamedTuple):
    """What is known of the crops of pairs of boards. Each tensor starts with [pairs, 2 * CROPS_PER_BOARD]."""

    classes: Tensor
    postures: Tensor
    # Encoding.offsets and Encoding.lean_errors, as [..., 2, 2], and NaN where unknown.
    corrections: Tensor
    geometry: Tensor
    # From crop pixels to the board's plane.
    homographies: Tensor
    type_cues: Tensor
    has_lighter_side: Tensor


class PieceSceneDataset(IterableDataset[tuple[SceneBatch, Tensor, CropLabels]]):
    """Yields `pair_count` pairs of scenes of a new set, the rays of their crops, and the crops' labels."""

    def __init__(self, assets: Assets, pair_count: int, seed: int) -> None:
        self.assets = assets
        self.pair_count = pair_count
        self.seed = seed

    def __iter__(self) -> Iterator[tuple[SceneBatch, Tensor, CropLabels]]:
        cv2.setNumThreads(0)
        worker = get_worker_info()
        rng = np.random.default_rng([self.seed, worker.id if worker else 0])
        while True:
            shapes = generate_varied_shapes(rng, self.assets)
            boards = [board for _ in range(self.pair_count) for board in generate_pair(rng, self.assets, shapes)]
            scenes, board_labels = zip(*boards, strict=True)
            columns = [torch.stack(column) for column in zip(*board_labels, strict=True)]
            labels = CropLabels(*(column.unflatten(0, (self.pair_count, 2)).flatten(1, 2) for column in columns))
            rays = np.stack([compute_crop_rays(crops.homographies.numpy(), scene.camera) for scene, crops in boards])
            yield pack_scenes(list(scenes)), torch.from_numpy(rays).float(), labels


def generate_pair(rng: Generator, assets: Assets, shapes: SharedShapes) -> list[tuple[Scene, CropLabels]]:
    """Returns two positions with one set, board and camera. Either can serve as the examples for the other."""
    is_rectified = rng.random() < RECTIFIED_SHARE
    camera = sample_camera(rng)
    if is_rectified:
        camera = compute_orbit_point(rng.uniform(0, 360), 90 - 35 * rng.random() ** 1.5, rng.uniform(9, 24))
    assumed_camera = None if is_rectified else perturb_camera(rng, camera)
    piece_set = ScaledPieceSet(rng, shapes.pieces)
    start = np.rot90(START_GRID, int(rng.integers(4))).copy() if rng.random() < 0.2 else None
    first = populate_scene(rng, assets, shapes, piece_set, camera, start)
    second = populate_scene(rng, assets, shapes, piece_set, camera)
    second.materials = first.materials.copy()
    second.stencil = first.stencil
    second.seed = first.seed
    second.unevenness = first.unevenness
    if rng.random() < 0.7:
        second.lights = first.lights
        second.ambient = first.ambient
    colouring = SideColouring(rng)
    boards = []
    for scene in (first, second):
        postures = disturb_pieces(rng, scene, piece_set)
        scene.bodies += generate_side_objects(rng, piece_set, shapes)
        if rng.random() < 0.06:
            scene.bodies += generate_occluder(rng, piece_set, shapes, camera_height=camera[2])
        del scene.bodies[MAX_BODIES:]
        colouring.apply(scene)
        if rng.random() < 0.45:
            add_debris(rng, scene, shapes, max_count=4)
        boards.append((scene, choose_crops(rng, scene, shapes, postures, assumed_camera)))
    return boards


def perturb_camera(rng: Generator, camera: Floats) -> Floats:
    """Returns `camera` with the error of an estimate, which is large for a cropped, zoomed or stretched image."""
    offset = camera - (4, 4, 0)
    deviation = rng.choice([0.05, 0.15, 0.5], p=[0.75, 0.18, 0.07])
    offset[:2] += rng.normal(0, deviation * offset[2], 2)
    estimate = (4, 4, 0) + offset * np.exp(rng.normal(0, 0.25))
    estimate[2] = max(estimate[2], 3.5)
    return estimate


def disturb_pieces(rng: Generator, scene: Scene, piece_set: ScaledPieceSet) -> Floats:
    """Topples some pieces and upturns some rooks in a scene from populate_scene. Returns each square's Posture."""
    postures = np.zeros((8, 8))
    if rng.random() < 0.65:
        return postures
    for index, (row, column) in enumerate(np.argwhere(scene.grid)):
        piece = int(scene.grid[row, column])
        body = scene.bodies[index]
        base = body.pose[:3, 3]
        height = body.solid.top * body.pose[2, 2]
        if height < 0.45:
            continue
        if (piece - 1) % 6 + 1 == ROOK and rng.random() < 0.2:
            scene.bodies[index] = piece_set.create_body(piece, (base[0], base[1], height), piece, tilt=np.pi)
            postures[row, column] = Posture.UPTURNED
        elif rng.random() < 0.07:
            toppled = piece_set.create_body(
                piece, (base[0], base[1], rng.uniform(0.22, 0.34)), piece, rng.uniform(1.5, 1.85)
            )
            toppled.pose[:2, 3] -= toppled.pose[:2, 2] * body.solid.top * rng.uniform(0.1, 0.6)
            scene.bodies[index] = toppled
            postures[row, column] = Posture.TOPPLED
    return postures


def choose_crops(
    rng: Generator, scene: Scene, shapes: SharedShapes, postures: Floats, camera: Floats | None
) -> CropLabels:
    """Returns the labels of CROPS_PER_BOARD squares, occupied ones first. `camera` is the estimated position."""
    classes = np.where(scene.debris, FOREIGN, scene.grid).ravel()
    squares = rng.permutation(64)
    occupied = squares[classes[squares] > 0][: CROPS_PER_BOARD - MIN_EMPTY_CROPS]
    squares = np.concatenate([occupied, squares[classes[squares] == 0]])[:CROPS_PER_BOARD]
    rows, columns = np.divmod(squares, 8)
    classes = classes[squares]
    is_piece = (classes > 0) & (classes < FOREIGN)
    centres = np.stack([columns + 0.5, 7.5 - rows], 1)
    bases = centres + is_piece[:, None] * scene.offsets[:, rows, columns].T
    # The board model's estimate of a base is usually close, and now and then no better than the square's centre.
    anchors = np.where(rng.random((len(squares), 1)) < 0.07, centres, bases)
    anchors = anchors + rng.normal(0, rng.uniform(0.015, 0.075), bases.shape)
    homographies, geometry = compute_crop_homographies(anchors, camera)
    azimuths = np.zeros(len(squares)) if camera is None else np.arctan2(*(anchors - camera[:2]).T)
    lean_errors = (bases - scene.camera[:2]) / scene.camera[2]
    if camera is not None:
        lean_errors -= (anchors - camera[:2]) / camera[2]
    rotations = np.array([[np.cos(azimuths), -np.sin(azimuths)], [np.sin(azimuths), np.cos(azimuths)]])
    corrections = np.einsum("ijn,knj->nki", rotations, [bases - anchors, lean_errors.clip(-1.5, 1.5)])
    corrections[~is_piece | (postures[rows, columns] == Posture.TOPPLED)] = np.nan
    return CropLabels(
        classes=torch.from_numpy(classes).long(),
        postures=torch.from_numpy(postures[rows, columns]).long(),
        corrections=torch.from_numpy(corrections).float(),
        geometry=torch.from_numpy(geometry).float(),
        homographies=torch.from_numpy(homographies).float(),
        type_cues=torch.full((len(squares),), int(shapes.type_cue)),
        has_lighter_side=torch.full((len(squares),), scene.has_lighter_side),
    )
