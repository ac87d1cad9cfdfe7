"""Tests of the piece model's crop geometry, targets, training and export."""

from dataclasses import replace

import numpy as np
import onnxruntime
import pytest
import torch

from training import export_piece
from training.crop import (
    CROP_HEIGHT,
    CROP_SPAN,
    CROP_WIDTH,
    MAX_PIECE_HEIGHT,
    compute_crop_homographies,
    compute_crop_rays,
    estimate_camera_position,
)
from training.loss import soften_targets
from training.piece_loss import PieceLoss
from training.piece_network import CLASS_COUNT, UNLABELLED_TOKEN, PieceClassifier, PieceEncoder
from training.piece_photos import extract_crop
from training.scene import compute_orbit_point, compute_pinhole_rays, generate_scene
from training.shared_shapes import generate_shapes
from training.tracer import RenderedImages, Tracer, pack_scenes
from training.train import build_parser, save_checkpoint, train_network
from training.view import FOREIGN

FRAME_SIZE = (640, 480)


def compute_board_to_image(camera):
    rays = compute_pinhole_rays(camera, FRAME_SIZE, fill=0.8)
    return np.linalg.inv(rays) @ np.c_[np.eye(3)[:, :2], -camera]


@pytest.fixture
def model():
    torch.manual_seed(0)
    return PieceLoss(PieceEncoder(), PieceClassifier())


@pytest.mark.parametrize(("azimuth", "elevation", "distance"), [(0, 45, 14), (35, 30, 18), (200, 55, 12)])
def test_estimate_camera_position_recovers_pinhole_camera(azimuth, elevation, distance):
    camera = compute_orbit_point(azimuth, elevation, distance)
    estimate = estimate_camera_position(compute_board_to_image(camera), FRAME_SIZE)
    assert np.linalg.norm(estimate - camera) < 0.06 * distance


def test_crop_places_base_at_expected_pixel():
    base = np.array([2.5, 6.5])
    # The camera sees the base from 30 degrees of elevation.
    camera = np.array([2.5, 6.5 - 6 * np.sqrt(3), 6])
    homographies, geometry = compute_crop_homographies(base[None], camera)
    column, row, scale = np.linalg.solve(homographies[0], [*base, 1])
    span_above = MAX_PIECE_HEIGHT * np.sqrt(3) / 2 + 0.175
    expected_row = CROP_HEIGHT * span_above / (span_above + 0.475) - 0.5
    assert (column / scale, row / scale) == pytest.approx(((CROP_WIDTH - 1) / 2, expected_row))
    assert geometry[0] == pytest.approx([1, 0.5, np.sqrt(3) / 2])
    right_edge = homographies[0] @ [CROP_WIDTH - 0.5, expected_row, 1]
    assert right_edge[:2] / right_edge[2] == pytest.approx([base[0] + CROP_SPAN / 2, base[1]])


def test_rectified_crop_is_centred_on_base():
    homographies, _ = compute_crop_homographies(np.array([[2.5, 6.5]]), None)
    assert homographies[0] @ [(CROP_WIDTH - 1) / 2, (CROP_HEIGHT - 1) / 2, 1] == pytest.approx([2.5, 6.5, 1])


def test_rendered_crop_matches_crop_extracted_from_frame(assets):
    rng = np.random.default_rng(3)
    camera = compute_orbit_point(20, 50, 15)
    scene = generate_scene(rng, assets, generate_shapes(rng, assets))
    scene = replace(scene, camera=camera, rays=compute_pinhole_rays(camera, FRAME_SIZE, fill=0.8))
    tracer = Tracer(assets.textures, torch.device("cpu"))
    frame = tracer.render_image(scene, FRAME_SIZE)
    homographies, _ = compute_crop_homographies(np.array([[2.5, 3.5], [5.5, 4.5]]), camera)
    views = torch.from_numpy(compute_crop_rays(homographies, camera)).float()[None]
    planes = tracer.render_planes(pack_scenes([scene]), (CROP_WIDTH, CROP_HEIGHT), views=views)
    crops = (255 * RenderedImages.from_planes(planes).light.clamp(max=1).sqrt()).permute(0, 2, 3, 1).numpy()
    for crop, homography in zip(crops, homographies, strict=True):
        extracted = extract_crop(frame, compute_board_to_image(camera) @ homography)
        error = abs(crop - extracted).mean()
        assert error < 6
        assert error < abs(np.roll(crop, 3, axis=1) - extracted).mean()


@pytest.mark.parametrize(
    ("has_type_cue", "has_side_cue", "expected_classes"),
    [(True, True, [2]), (True, False, [2, 8]), (False, True, range(1, 7)), (False, False, range(1, 13))],
)
def test_soften_targets_spreads_only_pieces_over_missing_cues(has_type_cue, has_side_cue, expected_classes):
    classes = torch.tensor([0, 2, FOREIGN])
    targets = soften_targets(classes, CLASS_COUNT, torch.tensor(has_type_cue), torch.tensor(has_side_cue))
    expected = torch.zeros(3, CLASS_COUNT)
    expected[0, 0] = 1
    expected[1, list(expected_classes)] = 1 / len(expected_classes)
    expected[2, FOREIGN] = 1
    torch.testing.assert_close(targets, expected)


def test_piece_training_steps_and_resumes(model, tmp_path):
    checkpoint = tmp_path / "piece.pt"
    # An existing checkpoint avoids the download of the ImageNet weights.
    save_checkpoint(model, checkpoint, step=0, progress=0)
    previous = model.state_dict()["encoder.embed.0.weight"]
    for step_count in (1, 2):
        options = ["--batch", "1", "--workers", "0", "--steps", str(step_count)]
        train_network(build_parser().parse_args(["piece", str(checkpoint), *options]))
        saved = torch.load(checkpoint, map_location="cpu")
        weights = saved["weights"]
        assert saved["step"] == weights["encoder.coarse.1.1.num_batches_tracked"] == step_count
        assert 0 < (weights["encoder.embed.0.weight"] - previous).abs().max() < 0.01
        previous = weights["encoder.embed.0.weight"]


@torch.no_grad()
def test_export_piece_model_matches_pytorch(model, tmp_path, monkeypatch):
    images = 255 * torch.rand(3, 3, CROP_HEIGHT, CROP_WIDTH)
    geometry = torch.tensor([[1, 0.6, 0.8]] * 3)
    inputs = [{"image": image[None].numpy(), "geometry": geometry[:1].numpy()} for image in images]
    monkeypatch.setattr(export_piece, "generate_calibration_inputs", lambda: iter(inputs))
    # The exporter merges equal tensors, as those of untrained normalisation layers are.
    for tensor in model.state_dict().values():
        if tensor.is_floating_point():
            tensor += 1e-4 * torch.randn_like(tensor)
    export_piece.export_piece_model(model, tmp_path)

    original = model.encoder.eval()(images, geometry)
    model = export_piece.load_piece_model(tmp_path).eval()
    expected = model.encoder(images, geometry)
    torch.testing.assert_close(expected.features, original.features, atol=0.1, rtol=0)
    for file, tolerance in ((export_piece.ENCODER_FILE, 2e-3), (export_piece.QUANTISED_ENCODER_FILE, 0.3)):
        session = onnxruntime.InferenceSession(tmp_path / file)
        for name, values in expected._asdict().items():
            actual = np.concatenate([session.run([name], crop)[0] for crop in inputs])
            np.testing.assert_allclose(actual, values, atol=tolerance)

    features = torch.randn_like(expected.features)
    labels = torch.tensor([UNLABELLED_TOKEN, 3, 9])
    # The two examples do not attend to the unlabelled crop.
    key_bias = torch.tensor([[0.0, 0, 0], [-30, 0, 0], [-30, 0, 0]])
    session = onnxruntime.InferenceSession(tmp_path / export_piece.CLASSIFIER_FILE)
    (classes,) = session.run(["classes"], {"features": features.numpy(), "labels": labels.float().numpy()})
    np.testing.assert_allclose(classes, model.classifier(features[None], labels[None], key_bias)[0], atol=2e-3)
