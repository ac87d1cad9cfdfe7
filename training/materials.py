"""Random colours and finishes for everything in a scene, in linear BGR."""

import colorsys
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from training.view import Floats

Range = tuple[float, float]
ANY_HUE: Range = (0, 360)
WOOD: Range = (15, 45)

MATERIAL = np.dtype(
    [("colour", "f4", 3), ("texture", "i4")]
    + [(name, "f4") for name in ("grain", "scale_u", "scale_v", "shift", "gloss", "shininess", "metal", "glow")]
)


class Surface(IntEnum):
    """The index of a material in a scene; stencils store these values."""

    TABLE = 0
    FRAME = 1
    INK = 2
    JOINT = 3
    LIGHT_SQUARE = 4
    DARK_SQUARE = 5
    PAPER = 6
    CLOTH = 7
    WHITE = 8
    BLACK = 9
    SKIN = 10
    SLEEVE = 11
    CLUTTER = 12


def sample_colour(rng: Generator, hue: Range, saturation: Range, value: Range) -> Floats:
    """Returns a linear BGR colour sampled uniformly from the HSV ranges, with `hue` in degrees."""
    rgb = colorsys.hsv_to_rgb(rng.uniform(*hue) / 360 % 1, rng.uniform(*saturation), rng.uniform(*value))
    return np.array(rgb[::-1], np.float32) ** 2


def sample_colour_mixture(rng: Generator, *options: tuple[float, Range, Range, Range]) -> Floats:
    """Returns a colour from one of `options`, each (weight, hue, saturation, value)."""
    weights = np.array([option[0] for option in options])
    return sample_colour(rng, *options[rng.choice(len(options), p=weights / weights.sum())][1:])


def compute_luminance(bgr: Floats) -> float:
    """Returns the Rec. 601 weighted sum of `bgr`."""
    return float(bgr @ [0.114, 0.587, 0.299])


def sample_piece_colours(rng: Generator) -> tuple[Floats, Floats]:
    """Returns the colours of the white and black pieces, with a luminance ratio above 2.6."""
    while True:
        white = sample_colour_mixture(
            rng,
            (4, (30, 60), (0, 0.3), (0.75, 0.97)),
            (4, (25, 48), (0.25, 0.65), (0.55, 0.95)),
            (0.5, (30, 180), (0.4, 0.95), (0.6, 1)),
            (0.6, ANY_HUE, (0, 0.3), (0.55, 0.9)),
        )
        black = sample_colour_mixture(
            rng,
            (5, ANY_HUE, (0, 0.3), (0.05, 0.22)),
            (3.5, (-5, 35), (0.3, 0.85), (0.13, 0.5)),
            (0.8, ANY_HUE, (0.55, 1), (0.25, 0.7)),
        )
        if compute_luminance(white) > 2.6 * compute_luminance(black):
            return white, black


def sample_square_colours(rng: Generator) -> tuple[Floats, Floats]:
    """Returns the colours of the light and dark squares, with a luminance ratio above 1.5."""
    while True:
        light = sample_colour_mixture(
            rng, (5, ANY_HUE, (0, 0.12), (0.7, 0.97)), (5, (25, 58), (0.1, 0.55), (0.6, 0.97))
        )
        dark = sample_colour_mixture(
            rng,
            (3, (100, 175), (0.35, 0.95), (0.2, 0.6)),
            (4.5, (5, 45), (0.15, 0.8), (0.2, 0.72)),
            (2.5, ANY_HUE, (0, 0.3), (0.07, 0.3)),
            (1, ANY_HUE, (0.1, 0.9), (0.25, 0.7)),
        )
        if compute_luminance(light) > 1.5 * compute_luminance(dark):
            return light, dark


def match_square_colours(
    rng: Generator, pieces: tuple[Floats, Floats], squares: tuple[Floats, Floats]
) -> tuple[Floats, Floats]:
    """Returns piece colours close in luminance and hue to `squares`, as in many real sets."""

    def blend_colours(piece: Floats, square: Floats) -> Floats:
        matched = piece * (compute_luminance(square) / compute_luminance(piece))
        return np.minimum((square + (matched - square) * rng.uniform(0.2, 1)) * rng.uniform(0.85, 1.25), 1)

    white = blend_colours(pieces[0], squares[0])
    black = blend_colours(pieces[1], squares[1])
    return white, black if compute_luminance(white) > 4 * compute_luminance(black) else pieces[1] * min(
        1, compute_luminance(white)
    )


def sample_materials(rng: Generator, texture_count: int) -> NDArray[Any]:
    """Returns one random MATERIAL record for each Surface."""
    uniform = rng.uniform
    count = len(Surface)
    pieces = sample_piece_colours(rng)
    (light, dark) = sample_square_colours(rng)
    white, black = match_square_colours(rng, pieces, (light, dark)) if rng.random() < 0.25 else pieces
    frame = (light, light, dark, sample_colour(rng, (-10, 45), (0.3, 0.9), (0.15, 0.8)))[rng.integers(4)]
    materials = np.zeros(count, MATERIAL)
    materials["colour"] = [
        sample_colour_mixture(rng, (1, WOOD, (0.2, 0.8), (0.3, 0.9)), (1, ANY_HUE, (0, 0.5), (0.08, 0.95))),
        frame,
        dark if compute_luminance(frame) > 0.25 else light,
        (dark * 0.4, light)[rng.integers(2)],
        light,
        dark,
        sample_colour(rng, ANY_HUE, (0, 0.3), (0.5, 1)),
        sample_colour(rng, ANY_HUE, (0, 0.8), (0.05, 0.9)),
        white,
        black,
        sample_colour_mixture(
            rng,
            (3, (0, 30), (0.15, 0.5), (0.55, 0.95)),
            (1, (10, 30), (0.4, 0.65), (0.22, 0.55)),
            (0.3, ANY_HUE, (0, 0.7), (0.1, 1)),
        ),
        sample_colour_mixture(rng, (1, ANY_HUE, (0, 0.3), (0.03, 0.25)), (2, ANY_HUE, (0, 0.8), (0.15, 1))),
        sample_colour(rng, ANY_HUE, (0, 0.8), (0.05, 0.9)),
    ]
    materials["texture"] = rng.integers(texture_count, size=count)
    materials["shift"] = uniform(0, 2, count)
    materials["grain"] = uniform(0, 1, count)
    materials["gloss"] = uniform(0, 0.6, count)
    materials["shininess"] = uniform(4, 30, count)
    materials["scale_u"], materials["scale_v"] = np.exp(uniform(-2.9, -1.2, count) + rng.normal(0, 0.3, (2, count)))

    def set_finish(part: slice, grain: float, gloss: float, shininess: float) -> None:
        materials[part]["grain"] = grain * (1 + materials[part]["grain"]) / 2
        materials[part]["gloss"] = gloss
        materials[part]["shininess"] = shininess

    board = slice(Surface.FRAME, Surface.PAPER)
    piece_surfaces = slice(Surface.WHITE, Surface.SKIN)
    set_finish(board, uniform(0.1, 1) if rng.random() < 0.55 else 0.03, uniform(0, 1) ** 2, np.exp(uniform(1.5, 5)))
    set_finish(
        piece_surfaces, uniform(0.1, 0.9) if rng.random() < 0.45 else 0.02, uniform(0.3, 1.7), np.exp(uniform(2.2, 6))
    )
    materials[piece_surfaces]["glow"] = uniform(0, 0.7) ** 2, uniform(0, 0.1)
    if rng.random() < 0.03:
        materials[piece_surfaces]["metal"] = uniform(0.5, 1), uniform(0, 1)
    materials["grain"][Surface.SKIN] = uniform(0, 0.35)
    materials["glow"][Surface.SKIN] = uniform(0.1, 0.6)
    return materials
