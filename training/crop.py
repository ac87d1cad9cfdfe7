"""The geometry of piece crops, which the Go package calibrate must match.

A crop shows the plane through a piece's base that is perpendicular to the line of sight, so that a standing piece
is upright and in the same location whatever its square. Board coordinates are those of view.py.
"""

import numpy as np

from training.view import Floats

CROP_WIDTH = 64
CROP_HEIGHT = 80
# In squares.
CROP_SPAN = 1.24
MAX_PIECE_HEIGHT = 2.15
# The width of a crop from an already rectified image, in which a piece can lean in any direction.
RECTIFIED_CROP_SPAN = 1.6
# The model's `geometry` input for such a crop. For other crops it is (1, sine, cosine) of the camera's elevation.
RECTIFIED_GEOMETRY = (0, 0, 0)
# An image is already rectified if each corner of the board is this near to one of its own, as a share of its size.
RECTIFIED_CORNER_TOLERANCE = 0.04

# The focal lengths that are tried, as logarithms of their ratio to the image's long side.
LOG_FOCAL_RATIOS = np.linspace(-1, 2, 61)
LOG_FOCAL_PRIOR_DEVIATION = 0.5
AXIS_ERROR_DEVIATION = 0.015
MIN_CAMERA_HEIGHT = 3.0


def is_rectified(corners: Floats, size: tuple[int, int]) -> bool:
    """Reports whether the board, with `corners` in pixels, fills an image of `size` (width, height) exactly."""
    fractions = corners / size
    return bool((np.minimum(abs(fractions), abs(1 - fractions)) < RECTIFIED_CORNER_TOLERANCE).all())


def estimate_camera_position(board_to_image: Floats, size: tuple[int, int]) -> Floats:
    """Returns the camera's (x, y, z) in squares, for square pixels and a principal point at the image's centre.

    The focal length is the one that makes the board's axes orthogonal and equally long. A view from overhead does
    not determine it, so a prior pulls it towards the image's long side.
    """
    width, height = size
    centred = np.array([[1, 0, -(width - 1) / 2], [0, 1, -(height - 1) / 2], [0, 0, 1]]) @ board_to_image
    focal_lengths = max(size) * np.exp(LOG_FOCAL_RATIOS)
    poses = centred * np.stack([1 / focal_lengths, 1 / focal_lengths, np.ones_like(focal_lengths)], 1)[..., None]
    x_lengths, y_lengths = np.linalg.norm(poses[:, :, :2], axis=1).T
    skews = (poses[:, :, 0] * poses[:, :, 1]).sum(1) / (x_lengths * y_lengths)
    axis_errors = skews**2 + np.log(x_lengths / y_lengths) ** 2
    best = np.argmin(axis_errors / AXIS_ERROR_DEVIATION**2 + (LOG_FOCAL_RATIOS / LOG_FOCAL_PRIOR_DEVIATION) ** 2)
    x_axis, y_axis, origin = poses[best].T
    z_axis = np.cross(x_axis, y_axis)
    z_axis /= np.sqrt(np.linalg.norm(z_axis))
    x, y, z = np.linalg.solve(np.stack([x_axis, y_axis, z_axis], 1), -origin)
    return np.array([x, y, max(abs(z), MIN_CAMERA_HEIGHT)])


def compute_crop_homographies(bases: Floats, camera: Floats | None) -> tuple[Floats, Floats]:
    """Returns, for each of `bases`, the homography from crop pixels to the board's plane, and the geometry input.

    `camera` is None for an already rectified image. Pixel centres are whole numbers.
    """
    count = len(bases)
    if camera is None:
        step = RECTIFIED_CROP_SPAN / CROP_WIDTH
        homographies = np.tile(np.diag([step, -step, 1]), (count, 1, 1))
        homographies[:, :2, 2] = bases + step * np.array([1 - CROP_WIDTH, CROP_HEIGHT - 1]) / 2
        return homographies, np.tile(np.array(RECTIFIED_GEOMETRY, float), (count, 1))
    sights = np.c_[bases, np.zeros(count)] - camera
    azimuths = np.arctan2(sights[:, 0], sights[:, 1])
    elevations = np.arctan2(camera[2], np.hypot(sights[:, 0], sights[:, 1]))
    sines = np.sin(elevations)
    cosines = np.cos(elevations)
    rights = np.stack([np.cos(azimuths), -np.sin(azimuths), np.zeros(count)], 1)
    ups = np.stack([np.sin(azimuths) * sines, np.cos(azimuths) * sines, cosines], 1)
    below = 0.3 + 0.35 * sines
    above = np.maximum(MAX_PIECE_HEIGHT * cosines + 0.35 * sines, 0.9)
    column_steps = rights * CROP_SPAN / CROP_WIDTH
    row_steps = -ups * ((above + below) / CROP_HEIGHT)[:, None]
    first_rays = sights + ups * above[:, None] + row_steps / 2 - column_steps * (CROP_WIDTH - 1) / 2
    rays = np.stack([column_steps, row_steps, first_rays], 2)
    ray_to_board = np.array([[camera[2], 0, -camera[0]], [0, camera[2], -camera[1]], [0, 0, -1]])
    return ray_to_board @ rays, np.stack([np.ones(count), sines, cosines], 1)


def compute_crop_rays(homographies: Floats, camera: Floats) -> Floats:
    """Returns, for each crop, the matrix from its pixels to the directions in which `camera` sees them."""
    return np.array([[1, 0, -camera[0]], [0, 1, -camera[1]], [0, 0, -camera[2]]]) @ homographies
