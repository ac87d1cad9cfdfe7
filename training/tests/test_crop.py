import json
from pathlib import Path

import cv2
import numpy as np
import pytest

from training.crop import compute_crop_homographies, estimate_camera_position, is_rectified
from training.piece_photos import BOARD_CORNERS, extract_crop

# The Go package calibrate is tested against the same file.
FIXTURE_PATH = Path(__file__).parents[2] / "calibrate" / "testdata" / "piece_crops.json"
SAMPLE_STRIDE = 13


def generate_pattern(width, height):
    x, y = np.meshgrid(np.arange(width) / width, np.arange(height) / height)
    return (128 + 100 * np.sin(np.stack([90 * x, 90 * y, 60 * (x + y)], 2))).astype(np.uint8)


def compute_outputs(size, corners, base):
    corners = np.array(corners, np.float32)
    board_to_image = cv2.getPerspectiveTransform(BOARD_CORNERS, corners)
    camera = None if is_rectified(corners, size) else estimate_camera_position(board_to_image, size)
    homographies, geometry = compute_crop_homographies(np.array([base]), camera)
    crop = extract_crop(generate_pattern(*size), board_to_image @ homographies[0])
    return {
        "camera": [] if camera is None else camera.round(4).tolist(),
        "geometry": geometry[0].round(4).tolist(),
        "samples": crop[::SAMPLE_STRIDE, ::SAMPLE_STRIDE].ravel().tolist(),
    }


@pytest.mark.parametrize("case", json.loads(FIXTURE_PATH.read_text(encoding="utf-8")), ids=lambda case: case["name"])
def test_crop_matches_the_fixture_shared_with_go(case):
    outputs = compute_outputs(case["size"], case["corners"], case["base"])
    assert outputs["camera"] == pytest.approx(case["camera"], abs=1e-3)
    assert outputs["geometry"] == pytest.approx(case["geometry"], abs=1e-3)
    assert outputs["samples"] == pytest.approx(case["samples"], abs=2)
