"""Training scenes with the unusual sets, side colourings and debris that scene.py does not generate."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from training.assets import Assets
from training.materials import ANY_HUE, WOOD, Surface, compute_luminance, sample_colour
from training.scene import MAX_BODIES, Body, Scene, build_pose, generate_scene
from training.shared_shapes import SharedShapes, TypeCue, generate_shapes
from training.unusual_sets import VariedStyle, generate_abstract_set, generate_debris, generate_disc_set

# Below this luminance ratio neither side counts as the lighter one.
MIN_DISTINCT_LUMINANCE_RATIO = 1.3
# Marked pieces use this surface, and only their markings use WHITE and BLACK.
SHARED_PIECE_SURFACE = Surface.CLUTTER
DEBRIS_SURFACE = Surface.SLEEVE


def generate_varied_shapes(rng: Generator, assets: Assets) -> SharedShapes:
    """Returns the shapes of one group of scenes: a conventional set in about half the calls, else an unusual one."""
    family = rng.random()
    type_cue = TypeCue.CONVENTIONAL
    pieces = None
    if family < 0.38:
        pieces = VariedStyle(rng).build_pieces()
    elif family < 0.45:
        pieces = generate_abstract_set(rng)
        type_cue = TypeCue.ARBITRARY
    elif family < 0.48:
        with_symbols = rng.random() < 0.5
        pieces = generate_disc_set(rng, with_symbols)
        type_cue = TypeCue.ARBITRARY if with_symbols else TypeCue.NONE
    shapes = generate_shapes(rng, assets, pieces, max_joint_width=0.07 if rng.random() < 0.25 else 0.025)
    return replace(shapes, type_cue=type_cue, debris=[generate_debris(rng) for _ in range(3)])


class SideColouring:
    """How the two sides' pieces differ: in lightness as usual, only in hue, or only by a marking."""

    def __init__(self, rng: Generator) -> None:
        scheme = rng.random()
        self.is_marked = scheme < 0.04
        self.colours = None
        if scheme < 0.12:
            hue = rng.uniform(0, 360)
            other_hue = hue + rng.uniform(60, 300)
            first = sample_colour(rng, (hue, hue), (0.45, 1), (0.4, 0.95))
            second = sample_colour(rng, (other_hue, other_hue), (0.45, 1), (0.4, 0.95))
            self.colours = sorted([first, second], key=compute_luminance, reverse=True)
        self.shared_colour = sample_colour(rng, WOOD, (0.1, 0.7), (0.35, 0.95))
        # A ring below this height or, if it is 0, a cap on the top.
        self.ring_height = rng.uniform(0.1, 0.25) if rng.random() < 0.6 else 0.0

    def apply(self, scene: Scene) -> None:
        """Recolours the pieces of `scene`, and records whether its sides can be told without examples."""
        if self.colours is None:
            return
        scene.materials["colour"][[Surface.WHITE, Surface.BLACK]] = self.colours
        lighter, darker = map(compute_luminance, self.colours)
        scene.has_lighter_side = not self.is_marked and lighter > MIN_DISTINCT_LUMINANCE_RATIO * darker
        if not self.is_marked:
            return
        scene.materials[SHARED_PIECE_SURFACE] = scene.materials[Surface.WHITE]
        scene.materials["colour"][SHARED_PIECE_SURFACE] = self.shared_colour
        for body in scene.bodies:
            if body.material in (Surface.WHITE, Surface.BLACK):
                body.trim_material = body.material
                body.material = SHARED_PIECE_SURFACE
                cap = (0, 0, 1, -0.8 * body.solid.top)
                body.trim_plane = (0, 0, -1, self.ring_height) if self.ring_height else cap


def add_debris(rng: Generator, scene: Scene, shapes: SharedShapes, max_count: int) -> None:
    """Puts up to `max_count` objects on empty squares, and records them in `scene.debris`."""
    material = scene.materials[DEBRIS_SURFACE : DEBRIS_SURFACE + 1]
    if rng.random() < 0.5:
        material["colour"] = sample_colour(rng, (15, 55), (0, 0.75), (0.35, 0.95))
        material["metal"] = rng.uniform(0, 1)
    else:
        material["colour"] = sample_colour(rng, ANY_HUE, (0, 1), (0.1, 1))
    count = min(int(rng.integers(1, max_count + 1)), MAX_BODIES - len(scene.bodies))
    for row, column in rng.permutation(np.argwhere(scene.grid == 0))[:count]:
        x, y = rng.normal((column + 0.5, 7.5 - row), 0.1)
        solid = shapes.debris[rng.integers(len(shapes.debris))]
        transform = build_pose((x, y, 0), rng.uniform(0, 2 * np.pi), rng.uniform(0.85, 1.15))
        scene.bodies.append(Body(solid, transform, DEBRIS_SURFACE, 0, brightness=rng.uniform(0.6, 1.2)))
        scene.debris[row, column] = True


def generate_board_scene(rng: Generator, assets: Assets, shapes: SharedShapes) -> Scene:
    """Returns a training scene for the board model."""
    scene = generate_scene(rng, assets, shapes)
    SideColouring(rng).apply(scene)
    if rng.random() < 0.2:
        add_debris(rng, scene, shapes, max_count=4)
    return scene
