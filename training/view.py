"""The rectified view and the class order, which the Go packages must match.

Board coordinates are in squares: x to the right, y away from the camera, z up,
with the playing area from (0, 0) to (8, 8). Grids have the far row first.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Ints = NDArray[np.integer]
Bytes = NDArray[np.uint8]

CLASSES = ".PNBRQKpnbrqk"
PIECE_NAMES = ("pawn", "knight", "bishop", "rook", "queen", "king")
COLOUR_SWAP = np.array([CLASSES.index(symbol.swapcase()) for symbol in CLASSES])
# The pixel label of a hand, an arm or any other object that is not a piece on the board.
FOREIGN = len(CLASSES)
# The pixel label of a toppled piece, for the pose network.
TOPPLED = FOREIGN + 1


@dataclass(frozen=True)
class View:
    """A rectangle of the board's plane, in squares, and its resolution."""

    left: int
    right: int
    near: int
    far: int
    pixels_per_square: int

    @property
    def size(self) -> tuple[int, int]:
        """Width and height in pixels."""
        scale = self.pixels_per_square
        return (self.right - self.left) * scale, (self.far - self.near) * scale

    def to_pixel(self, x: float, y: float) -> tuple[int, int]:
        """Returns the (column, row) of the board point (`x`, `y`)."""
        scale = self.pixels_per_square
        return round((x - self.left) * scale), round((self.far - y) * scale)

    def compute_corners(self) -> Floats:
        """Returns the playing area's corners, anticlockwise from near left. Pixel centres are integers."""
        points = [self.to_pixel(x, y) for x, y in ((0, 0), (8, 0), (8, 8), (0, 8))]
        return np.array(points, np.float32) - 0.5

    def compute_rays(self, camera: Floats) -> Floats:
        """Returns the matrix from a pixel to the direction from `camera` to its board point, as after rectifying."""
        step = 1 / self.pixels_per_square
        first = np.array([self.left + step / 2, self.far - step / 2, 0])
        return np.array([[step, 0, 0], [0, -step, 0], first - camera]).T


# Tall pieces lean away from the camera, so the far margin is the deep one.
NETWORK_VIEW = View(left=-1, right=9, near=-1, far=10, pixels_per_square=32)


def parse_placement(placement: str) -> Ints:
    """Returns the 8 by 8 classes of a FEN `placement`, rank 8 first."""
    text = "".join("." * int(c) if c.isdigit() else c for c in placement.replace("/", ""))
    return np.array([CLASSES.index(symbol) for symbol in text]).reshape(8, 8)
