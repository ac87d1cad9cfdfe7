"""Builds a random scene setup for each game, from piece sets that training excludes."""

from pathlib import Path

import chess
import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from training import occluders
from training.assets import HELD_OUT_SETS, load_occluder, load_piece, load_textures
from training.materials import sample_materials
from training.scene import compute_orbit_point, compute_pinhole_rays, sample_lights
from training.shared_shapes import generate_piece_set
from training.simulator.arms import Arm
from training.simulator.scene_setup import CORNERS, Lighting, SceneSetup, Viewpoint
from training.solids import Solid
from training.stencil import generate_stencil
from training.view import PIECE_NAMES, Floats

GRIPPING_HANDS = ("hand-pinch.ply", "hand-grasp.ply")
# The frame includes a margin wide enough for a bump, and the tops of the corner pieces.
IN_VIEW = [(x, y, z) for ends, z in (((-0.7, 8.7), 0), ((0, 8), 1.6)) for x in ends for y in ends]
# A square's side as a fraction of the frame's shorter side: 35 pixels in 416.
MIN_SQUARE_FRACTION = 0.084


class SceneFactory:
    """Loads the textures, held-out sets and hands once, and samples setups from them."""

    def __init__(self, assets: Path | None, rng: Generator) -> None:
        self.textures = load_textures(sorted(assets.glob("textures/*.jpg")) if assets else [], rng)
        self.sets: list[list[Solid]] = []
        self.hands: list[Solid] = []
        if assets:
            self.sets = [[load_piece(assets / "pieces" / s / f"{n}.ply") for n in PIECE_NAMES] for s in HELD_OUT_SETS]
            self.hands = [load_occluder(assets / "occluders" / name) for name in GRIPPING_HANDS]

    def create_setup(self, rng: Generator, size: tuple[int, int]) -> SceneSetup:
        """Returns a random setup whose frames have `size` (width, height)."""
        modelled = self.sets and rng.random() < 0.6
        solids = self.sets[rng.integers(len(self.sets))] if modelled else generate_piece_set(rng, [])
        scale = rng.uniform(0.88, 1.05)
        return SceneSetup(
            sample_viewpoint(rng, size),
            [solid.resize(scale, scale) for solid in solids],
            {player: self.create_arm(rng) for player in chess.COLORS},
            sample_materials(rng, len(self.textures)),
            generate_stencil(rng, dark_near_left=True),
            unevenness=rng.uniform(0, 0.4) ** 2,
            seed=rng.uniform(0, 100),
        )

    def create_arm(self, rng: Generator) -> Arm:
        """Returns an arm with a modelled or procedural hand."""
        modelled = self.hands and rng.random() < 0.75
        hand = self.hands[rng.integers(len(self.hands))] if modelled else occluders.generate_hand(rng)
        return Arm(hand, rng.uniform(0.9, 1.15), left_handed=rng.random() < 0.2, cuff=rng.uniform(3, 8))


def sample_lighting(rng: Generator) -> Lighting:
    """Returns random lamps, ambient light and gain."""
    return Lighting(*sample_lights(rng), gain=rng.uniform(0.65, 1.05))


def sample_viewpoint(rng: Generator, size: tuple[int, int]) -> Viewpoint:
    """Returns the first of 30 random viewpoints whose squares reach MIN_SQUARE_FRACTION, or else the best."""
    elevation = rng.uniform(45, 89)
    attempts = []
    for _ in range(30):
        azimuth = 90 * rng.integers(4) + rng.normal(0, 15)
        view = fit_viewpoint(
            compute_orbit_point(azimuth, elevation, rng.uniform(14, 24)), size, fill=rng.uniform(0.92, 1)
        )
        square = np.sqrt(cv2.contourArea(view.project_points(list(CORNERS.values())).astype(np.float32))) / 8
        if square >= MIN_SQUARE_FRACTION * min(size):
            return view
        attempts.append((square, view))
    return max(attempts, key=lambda attempt: attempt[0])[1]


def fit_viewpoint(
    camera_position: Floats, size: tuple[int, int], fill: float, in_view: ArrayLike = IN_VIEW
) -> Viewpoint:
    """Returns a viewpoint in which the points `in_view` are centred and span the fraction `fill` of the frame."""
    rays = compute_pinhole_rays(camera_position, size, 1)
    pixels = Viewpoint(camera_position, rays, size).project_points(in_view)
    step = (np.ptp(pixels, axis=0) / size).max() / fill
    left, top = (pixels.min(axis=0) + pixels.max(axis=0) - step * np.array(size)) / 2
    return Viewpoint(camera_position, rays @ np.array([[step, 0, left], [0, step, top], [0, 0, 1]]), size)
