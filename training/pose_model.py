"""The pose network (stance.onnx), which locates bases and detects toppled pieces for a robot."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from training.assets import Assets
from training.loss import enable_autocast
from training.network import BoardContext, BoardNet, build_convolution, normalise_image
from training.samples import Batch
from training.scene import ScaledPieceSet, Scene, compute_orbit_point, generate_side_objects, populate_scene
from training.shared_shapes import SharedShapes
from training.view import NETWORK_VIEW, TOPPLED

CELLS_PER_SQUARE = 4
# A cell votes for a base within this distance, in squares.
VOTING_RADIUS = 0.5


class PoseOutputs(NamedTuple):
    """The model file's outputs, each with a value for every quarter square of the view, the far row first."""

    # The vector from the cell's centre to the nearest base, and the logarithm of its expected error.
    votes: Tensor
    fallen: Tensor


class PoseNet(nn.Module):
    """Reuses the early layers of a trained small network, which already separate pieces from squares."""

    def __init__(self, small: BoardNet) -> None:
        super().__init__()
        self.fine = small.fine
        self.coarse = nn.Sequential(small.coarse[0], BoardContext(96), small.coarse[1], build_convolution(96, 64, 1))
        self.embed = build_convolution(64, 48)
        self.votes = nn.Conv2d(48, 3, 1)
        self.fallen = nn.Conv2d(48, 1, 1)

    def forward(self, image: Tensor) -> PoseOutputs:
        """Returns the base votes and toppled logits for a batch of rectified images."""
        fine = self.fine(normalise_image(image))
        cells = self.embed(fine + functional.interpolate(self.coarse(fine), scale_factor=2))
        return PoseOutputs(self.votes(cells) / 4, self.fallen(cells))


def generate_robot_scene(rng: Generator, assets: Assets, shapes: SharedShapes) -> Scene:
    """Returns an unoccluded scene from at least 52° of elevation, with up to seven toppled pieces."""
    uniform = rng.uniform
    elevation = uniform(52, 90)
    azimuth = uniform(0, 360) if elevation > 72 or rng.random() < 0.15 else uniform(-52, 52)
    piece_set = ScaledPieceSet(rng, shapes.pieces)
    scene = populate_scene(
        rng, assets, shapes, piece_set, compute_orbit_point(azimuth, elevation, np.exp(uniform(np.log(11), np.log(24))))
    )
    squares = np.argwhere(scene.grid)
    standing = dict(zip(map(tuple, squares), scene.bodies, strict=True))
    toppled = []
    # Two bases cannot overlap.
    for square, body in list(standing.items()):
        gaps = [
            np.linalg.norm(body.pose[:2, 3] - other.pose[:2, 3]) for other in standing.values() if other is not body
        ]
        if min(gaps, default=1) < 0.62:
            scene.grid[square] = 0
            del standing[square]
    for _ in range(rng.integers(8)):
        piece_class = int(rng.integers(1, 13)) if rng.random() < 0.75 else int(rng.choice([1, 7]))
        body = piece_set.create_body(
            piece_class, (uniform(0.3, 7.7), uniform(0.3, 7.7), uniform(0.22, 0.34)), TOPPLED, tilt=uniform(1.5, 1.85)
        )
        toppled.append(body)
        axis = body.pose[:2, 3] + np.outer(np.linspace(0, body.solid.top, 6), body.pose[:2, 2])
        for square, other in list(standing.items()):
            if np.linalg.norm(axis - other.pose[:2, 3], axis=1).min() < 0.45:
                scene.grid[square] = 0
                del standing[square]
    beside = [body for body in generate_side_objects(rng, piece_set, shapes) if body.pose[2, 2] > 0]
    scene.bodies = [*standing.values(), *toppled, *beside]
    return scene


def compute_base_vectors(offsets: Tensor) -> Tensor:
    """Returns the vector from each cell of the playing area to the nearest base; infinite if no base is known."""
    across = (torch.arange(8 * CELLS_PER_SQUARE, device=offsets.device) + 0.5) / CELLS_PER_SQUARE
    cells = torch.stack([across.expand(len(across), -1), 8 - across[:, None].expand(-1, len(across))])
    centres = functional.avg_pool2d(cells, CELLS_PER_SQUARE)
    bases = (centres + offsets).flatten(2).nan_to_num(torch.inf)
    vectors = bases[..., None, None] - cells[:, None]
    nearest = vectors.square().sum(1, keepdim=True).min(2, keepdim=True).indices
    return vectors.gather(2, nearest.expand(-1, 2, -1, -1, -1))[:, :, 0]


class PoseLoss(nn.Module):
    """The pose network's training loss."""

    def __init__(self, network: PoseNet) -> None:
        super().__init__()
        self.network = network

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Returns the loss and the fraction of votes within 0.05 squares of the base."""
        with enable_autocast(batch.images.device):
            outputs = self.network(batch.images.float().contiguous(memory_format=torch.channels_last))
        left, top = (pixels // 8 for pixels in NETWORK_VIEW.to_pixel(0, 8))
        votes = outputs.votes[..., top : top + 8 * CELLS_PER_SQUARE, left : left + 8 * CELLS_PER_SQUARE].float()
        vectors = compute_base_vectors(batch.offsets.float())
        is_voting = vectors.norm(dim=1) < VOTING_RADIUS
        errors = (votes[:, :2] - vectors.clamp(-1, 1)).norm(dim=1)
        # The error scale is trained on detached errors, so that it cannot reduce the weight of difficult pieces.
        error_scale = decode_error_scale(votes[:, 2])
        vote_losses = 12 * errors + 10 * errors**2 + 0.15 * (errors.detach() / error_scale + error_scale.log())
        # Dilated, because a thin neck can fall between the labelled pixels and a pawn would have too little weight.
        fallen = functional.max_pool2d((batch.pixel_labels == TOPPLED).float(), 3, 1, 1)
        fallen_loss = functional.binary_cross_entropy_with_logits(outputs.fallen[:, 0].float(), fallen)
        count = is_voting.sum().clamp(min=1)
        return (vote_losses * is_voting).sum() / count + 25 * fallen_loss, ((errors < 0.05) & is_voting).sum() / count


def decode_error_scale(output: Tensor) -> Tensor:
    """Converts the network's third vote channel to an expected error in squares."""
    return 0.05 * (4 * output).exp()
