import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
import trimesh

from training.heldout import build_label, generate_photo_scene
from training.materials import Surface
from training.network import crop_playing_area
from training.photos import PhotoSampler, load_photo_sets
from training.scene import Body, build_pose, compute_orbit_point, generate_scene
from training.shared_shapes import generate_shapes
from training.solids import voxelise_mesh
from training.tracer import RenderedImages, Tracer, pack_scenes
from training.view import FOREIGN, NETWORK_VIEW, parse_placement

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def shapes(assets):
    return generate_shapes(np.random.default_rng(0), assets)


@pytest.fixture(scope="module")
def tracer(assets):
    return Tracer(assets.textures, CPU)


@pytest.fixture
def render_bodies(assets, shapes, tracer):
    def render_bodies(bodies, camera, **changes):
        scene = generate_scene(np.random.default_rng(0), assets, shapes)
        scene = replace(scene, camera=camera, rays=NETWORK_VIEW.compute_rays(camera), bodies=bodies, **changes)
        light, labels = RenderedImages.from_planes(tracer.render_planes(pack_scenes([scene]), NETWORK_VIEW.size))
        return light[0].numpy(), labels[0].numpy()

    return render_bodies


def test_tracer_projects_piece_away_from_camera(render_bodies, shapes):
    king = shapes.pieces[5]
    camera = compute_orbit_point(0, 45, 14)
    rows, columns = np.nonzero(
        render_bodies([Body(king, build_pose((2.5, 3.5, 0), 0, 1), Surface.WHITE, 6)], camera)[1] == 6
    )
    top = np.array([2.5, 3.5, king.top])
    projected_top = camera + (top - camera) * camera[2] / (camera[2] - top[2])
    assert rows.max() == pytest.approx(NETWORK_VIEW.to_pixel(2.5, 3.5 - 0.375)[1], abs=2)
    assert (columns[0], rows[0]) == pytest.approx(NETWORK_VIEW.to_pixel(*projected_top[:2]), abs=6)


def test_tracer_renders_hand_occlusion_and_shadow(render_bodies, shapes):
    camera = compute_orbit_point(0, 90, 40)
    hand = Body(shapes.hands[0], build_pose((1.5, 4, 0.5), 0, 1), Surface.SKIN, FOREIGN)
    (light, labels) = render_bodies([hand], camera)
    (empty_light, _) = render_bodies([], camera)
    hidden = crop_playing_area((labels == FOREIGN).reshape(11, 32, 10, 32).mean(axis=(1, 3)))
    assert hidden[5, 1] > 0.9
    assert not hidden[:, 4:].any()
    assert (light[1] < 0.8 * empty_light[1])[labels == 0].sum() > 32 * 32


def test_voxelise_mesh_fills_open_mesh():
    mesh = trimesh.creation.box((0.6, 0.6, 1), trimesh.transformations.translation_matrix((0, 0, 0.5)))
    mesh.update_faces(mesh.face_normals[:, 2] > -0.5)
    solid = voxelise_mesh(mesh, pitch=0.03)
    assert solid.top == pytest.approx(1, abs=0.04)
    assert np.median(solid.radii) == pytest.approx(0.6 / np.sqrt(np.pi), abs=0.03)


def test_pack_scenes_accepts_random_scenes(assets, shapes):
    rng = np.random.default_rng(1)
    scenes = [generate_scene(rng, assets, shapes) for _ in range(1500)]
    assert len(pack_scenes(scenes).scenes) == len(scenes)
    assert all(np.isfinite(scene.outlines).all() for scene in scenes)


def test_held_out_label_matches_rendered_pieces(assets, tracer):
    scene = generate_photo_scene(np.random.default_rng(2), assets, elevation=89)
    label = build_label(scene, "a.jpg")
    corners = np.array(list(label["corners"].values()), np.float32)
    to_photo = cv2.getPerspectiveTransform(np.array([(0, 0), (8, 0), (8, 8), (0, 8)], np.float32), corners)
    bases = cv2.perspectiveTransform(np.array([list(label["bases"].values())]), to_photo)[0].round().astype(int)
    labels = RenderedImages.from_planes(tracer.render_planes(pack_scenes([scene]), (960, 720))).labels[0].numpy()
    grid = parse_placement(label["placement"])
    assert (labels[bases[:, 1], bases[:, 0]] == grid[grid > 0]).mean() > 0.85


def test_flip_horizontally_mirrors_images_and_labels(batch):
    mirrored = batch.flip_horizontally()
    assert torch.equal(mirrored.images[..., 0], batch.images[..., -1])
    assert torch.equal(mirrored.grids[..., 0], batch.grids[..., 7])
    signs = torch.tensor([-1, 1]).view(2, 1)
    torch.testing.assert_close(mirrored.offsets[..., 0], signs * batch.offsets[..., 7], equal_nan=True)


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (1, 2, 3, 0), (0, 3, 2, 1)])
def test_photo_sampler_rotates_and_splices_labels_with_images(tmp_path, order):
    corners = np.array([(0, 400), (400, 400), (400, 0), (0, 0)])[list(order)]
    b1 = corners[0] + (corners[1] - corners[0]) * 1.5 / 8 + (corners[3] - corners[0]) * 0.5 / 8
    (tmp_path / "set").mkdir()
    dot = cv2.circle(np.zeros((400, 400, 3), np.uint8), b1.astype(int).tolist(), 16, (255, 255, 255), -1)
    cv2.imwrite(str(tmp_path / "set" / "a.png"), dot)
    named = dict(zip(("a1", "h1", "h8", "a8"), corners.tolist(), strict=True))
    label = {"file": "a.png", "placement": "8/8/8/8/8/8/8/1N6", "corners": named}
    (tmp_path / "set" / "labels.jsonl").write_text(json.dumps(label))
    torch.manual_seed(0)
    light, grids = PhotoSampler(load_photo_sets(tmp_path), np.random.default_rng(0), CPU).sample_batch(16)
    assert ((crop_playing_area(light[:, 0, 16::32, 16::32]) > 0.5).numpy() == (grids > 0)).all()
    assert len({grid.tobytes() for grid in grids}) > 4
