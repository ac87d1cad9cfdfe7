"""Stencils, which map each point of the board and the table to a Surface."""

import cv2
import numpy as np
from numpy.random import Generator

from training.materials import Surface
from training.view import Bytes

SCALE = 96
MARGIN = 3
SIZE = (8 + 2 * MARGIN) * SCALE


def to_stencil_pixel(x: float, y: float) -> tuple[int, int]:
    """Returns the stencil's (column, row) for the board point (`x`, `y`)."""
    return round((x + MARGIN) * SCALE), round((y + MARGIN) * SCALE)


def generate_stencil(rng: Generator, dark_near_left: bool, max_joint_width: float = 0.025) -> Bytes:
    """Returns a board with a random frame, lettering, joints and marks, on a table with papers and cloths."""
    uniform = rng.uniform
    font = int(rng.integers(5))
    stroke = int(rng.integers(2, 5))
    stencil = np.full((SIZE, SIZE), Surface.TABLE, np.uint8)

    def fill_rectangle(x0: float, y0: float, x1: float, y1: float, surface: int) -> None:
        (left, near) = to_stencil_pixel(x0, y0)
        (right, far) = to_stencil_pixel(x1, y1)
        stencil[near:far, left:right] = surface

    def fill_border(width: float, surface: int) -> None:
        fill_rectangle(-width, -width, 8 + width, 8 + width, surface)

    def draw_text(text: str, x: float, y: float, height: float, surface: int) -> None:
        cv2.putText(stencil, text, to_stencil_pixel(x, y), font, 4 * height, (surface,), stroke, bottomLeftOrigin=True)

    for _ in range(rng.integers(7)):
        ends = to_stencil_pixel(*uniform(-2.4, 10.4, 2)), to_stencil_pixel(*uniform(-2.4, 10.4, 2))
        cv2.line(stencil, *ends, (int(rng.choice([Surface.PAPER, Surface.CLOTH])),), int(rng.integers(2, 100)))
    rim = uniform(0.1, 1.1) if rng.random() < 0.88 else 0
    if rng.random() < 0.3:
        fill_border(rim + uniform(0.02, 0.1), Surface.JOINT)
    fill_border(rim, Surface.FRAME)
    if rng.random() < 0.6:
        line = uniform(0.03, 0.2)
        fill_border(line, Surface.INK)
        fill_border(max(line - uniform(0.02, 0.15), 0), Surface.FRAME)
    if rim > 0.35 and rng.random() < 0.75:
        height = uniform(0.15, 0.33)
        case = (str.lower, str.upper)[rng.integers(2)]
        for i, near_side in np.ndindex(8, 2):
            across = -0.1 - height if near_side else 8.1
            draw_text(case("abcdefgh"[i]), i + 0.4, across, height, Surface.INK)
            draw_text(str(i + 1), across, i + 0.4, height, Surface.INK)
    joint = uniform(0.008, max_joint_width) * (rng.random() < 0.22)
    fill_rectangle(0, 0, 8, 8, Surface.JOINT)
    for x, y in np.ndindex(8, 8):
        square = Surface.DARK_SQUARE if ((x + y) % 2 == 0) == dark_near_left else Surface.LIGHT_SQUARE
        fill_rectangle(x + joint, y + joint, x + 1 - joint, y + 1 - joint, square)
    if rng.random() < 0.25:  # the fold of a box board
        gap = uniform(0.008, 0.035)
        if rng.random() < 0.5:
            fill_rectangle(-rim, 4 - gap, 8 + rim, 4 + gap, Surface.JOINT)
        else:
            fill_rectangle(4 - gap, -rim, 4 + gap, 8 + rim, Surface.JOINT)
    for _ in range(rng.integers(4) if rng.random() < 0.25 else 0):  # logos, scratches and captions
        marks = "".join(rng.choice(list("#*+%&xo.-/'S2"), int(rng.integers(1, 4))))
        draw_text(
            marks,
            uniform(-0.5, 7.6),
            uniform(-0.5, 7.6),
            uniform(0.08, 0.4),
            int(rng.choice([Surface.JOINT, Surface.INK, Surface.PAPER])),
        )
    return stencil
