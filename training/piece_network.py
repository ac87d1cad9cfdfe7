"""The piece model: an encoder for one crop, and a classifier that compares a crop with the others of its set."""

from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor, nn

from training.crop import CROP_HEIGHT, CROP_WIDTH
from training.network import HEAD_WIDTH, build_convolution
from training.resnet import build_resnet_stages
from training.view import FOREIGN

FEATURE_SIZE = 128
# The classes of view.py, then FOREIGN for an object that is not a piece.
CLASS_COUNT = FOREIGN + 1
# The label of a crop whose class is not given. An example's label is its class.
UNLABELLED_TOKEN = CLASS_COUNT


class Posture(IntEnum):
    """How a piece rests on the board."""

    UPRIGHT = 0
    TOPPLED = 1
    UPTURNED = 2


class Encoding(NamedTuple):
    """The outputs of the encoder's file, each [crops, values]."""

    features: Tensor
    # Logits for each Posture.
    postures: Tensor
    # From the crop's anchor to the true base, in squares: rightwards in the crop, then away from the camera.
    offsets: Tensor
    # The true lean less the one that the crop assumed, on the same axes. A lean is the displacement on the board's
    # plane of a point one square above the base. It corrects the camera's position in a cropped or rectified image.
    lean_errors: Tensor


class PieceEncoder(nn.Module):
    """Takes crops with BGR values from 0 to 255, and the geometry that crop.py gives for each."""

    def __init__(self, weights: Path | None = None) -> None:
        super().__init__()
        early, second, third = build_resnet_stages(weights)
        self.fine = nn.Sequential(*early, second)
        self.coarse = nn.Sequential(third, build_convolution(256, 64, 1), nn.Flatten())
        input_size = 64 * (CROP_HEIGHT // 16) * (CROP_WIDTH // 16) + 4
        self.embed = nn.Sequential(nn.Linear(input_size, 320), nn.ReLU(), nn.Linear(320, FEATURE_SIZE))
        self.normalise = nn.LayerNorm(FEATURE_SIZE, elementwise_affine=False)
        self.postures = nn.Linear(FEATURE_SIZE, len(Posture))
        self.offsets = nn.Linear(FEATURE_SIZE, 2)
        self.lean_errors = nn.Linear(FEATURE_SIZE, 2)

    def freeze_first_stage(self) -> None:
        """Keeps the ImageNet weights of the stem and the first stage, which saves a third of a training step."""
        self.fine[:-1].requires_grad_(False)

    def forward(self, image: Tensor, geometry: Tensor) -> Encoding:
        """Encodes [crops, 3, CROP_HEIGHT, CROP_WIDTH] images with their [crops, 3] geometry."""
        # The square root separates black pieces from black squares, and the mean removes the exposure.
        roots = torch.sqrt(image + 6)
        exposure = nn.functional.adaptive_avg_pool2d(roots, 1).mean(dim=1, keepdim=True)
        cells = self.coarse(self.fine(roots / exposure - 1))
        features = self.normalise(self.embed(torch.cat([cells, geometry, exposure.flatten(1) / 4 - 2.5], 1)))
        return Encoding(features, self.postures(features), self.offsets(features) / 8, self.lean_errors(features) / 4)


class SetAttention(nn.Module):
    """One transformer layer over the crops of a set. It has no positions, so it cannot know a crop's square."""

    def __init__(self) -> None:
        super().__init__()
        self.project = nn.Sequential(nn.LayerNorm(FEATURE_SIZE), nn.Linear(FEATURE_SIZE, 3 * FEATURE_SIZE))
        self.combine = nn.Linear(FEATURE_SIZE, FEATURE_SIZE)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(FEATURE_SIZE),
            nn.Linear(FEATURE_SIZE, 2 * FEATURE_SIZE),
            nn.ReLU(),
            nn.Linear(2 * FEATURE_SIZE, FEATURE_SIZE),
        )

    def forward(self, tokens: Tensor, key_bias: Tensor | None) -> Tensor:
        """Transforms [sets, crops, FEATURE_SIZE] tokens, adding `key_bias` to the attention scores."""
        heads = self.project(tokens).unflatten(2, (3 * FEATURE_SIZE // HEAD_WIDTH, HEAD_WIDTH)).transpose(1, 2)
        queries, keys, values = heads.chunk(3, 1)
        # Similar crops attend to each other from the first step, which is what copying a label needs.
        scores = (queries + keys) @ keys.transpose(2, 3) / HEAD_WIDTH**0.5
        if key_bias is not None:
            scores = scores + key_bias
        tokens = tokens + self.combine((scores.softmax(-1) @ values).transpose(1, 2).flatten(2))
        return tokens + self.feed_forward(tokens)


class PieceClassifier(nn.Module):
    """Takes [sets, crops, FEATURE_SIZE] features and each crop's label, and returns each crop's class logits."""

    def __init__(self) -> None:
        super().__init__()
        self.labels = nn.Embedding(UNLABELLED_TOKEN + 1, FEATURE_SIZE)
        nn.init.normal_(self.labels.weight, std=0.4)
        self.embed = nn.ModuleList([SetAttention(), SetAttention()])
        self.classes = nn.Sequential(nn.LayerNorm(FEATURE_SIZE), nn.Linear(FEATURE_SIZE, CLASS_COUNT))

    def forward(self, features: Tensor, labels: Tensor, key_bias: Tensor | None = None) -> Tensor:
        """Returns [sets, crops, CLASS_COUNT] logits. Training masks crops through `key_bias`."""
        tokens = features + self.labels(labels)
        for layer in self.embed:
            tokens = layer(tokens, key_bias)
        return self.classes(tokens)
