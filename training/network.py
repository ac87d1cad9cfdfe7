"""The networks: each is one pass from the rectified board to all 64 squares."""

from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor, nn

from training.resnet import build_resnet_stages
from training.view import CLASSES, NETWORK_VIEW

CELLS = (NETWORK_VIEW.far - NETWORK_VIEW.near, NETWORK_VIEW.right - NETWORK_VIEW.left)
HEAD_WIDTH = 32
# The weights of the networks' logits in the cold model. Their sum sets its confidence.
LARGE_WEIGHT = 0.45
SMALL_WEIGHT = 0.33
# For each class, its count in a standard set minus one; SURPLUS_COST is the logit penalty for exceeding it.
MAX_OTHER_PIECE_COUNTS = [64.0, *[7, 1, 1, 1, 0, 0] * 2]
SURPLUS_COST = 2


class SquareOutputs(NamedTuple):
    """The model file's outputs, each [batch, channels, 8, 8] with the far row first.

    `covered` includes the margin, because a hand on a far piece appears beyond the board.
    """

    classes: Tensor
    covered: Tensor
    offsets: Tensor
    embeddings: Tensor


def crop_playing_area(cells: Tensor) -> Tensor:
    """Returns the 8 by 8 playing area of `cells`, whose last two dimensions are the squares of NETWORK_VIEW."""
    top = NETWORK_VIEW.far - 8
    left = -NETWORK_VIEW.left
    return cells[..., top : top + 8, left : left + 8]


def normalise_image(image: Tensor) -> Tensor:
    """Takes the square root, to separate black pieces from black squares, and divides out the mean exposure."""
    roots = torch.sqrt(image + 6)
    return roots / nn.functional.adaptive_avg_pool2d(roots, 1).mean(dim=1, keepdim=True) - 1


def build_convolution(input_channels: int, output_channels: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    """Returns a convolution followed by batch normalisation and ReLU."""
    return nn.Sequential(
        nn.Conv2d(input_channels, output_channels, kernel, stride, (kernel - stride + 1) // 2, bias=False),
        nn.BatchNorm2d(output_channels),
        nn.ReLU(inplace=True),
    )


class Residual(nn.Module):
    """A residual block of two 3 by 3 convolutions."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.body = nn.Sequential(build_convolution(width, width), build_convolution(width, width)[:2])

    def forward(self, x: Tensor) -> Tensor:
        """Returns features of the same shape as `x`."""
        return torch.relu(x + self.body(x))


class BoardContext(nn.Module):
    """Adds globally pooled features to each square, because White is only defined as the lighter side."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.summary = nn.Sequential(nn.Conv2d(width, 64, 1), nn.ReLU(), nn.AdaptiveAvgPool2d(1))
        self.spread = nn.Conv2d(64, width, 1)

    def forward(self, x: Tensor) -> Tensor:
        """Returns `x` plus a projection of its spatial mean."""
        return torch.add(x, self.spread(self.summary(x)))


class Attention(nn.Module):
    """A transformer layer.

    The attribute names are weight names in cold.onnx: `ask` is the query, key and value projection, `answer` the output
    projection, and `think` the feed-forward network.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.heads = width // HEAD_WIDTH
        self.ask = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.answer = nn.Linear(width, width)
        self.think = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, width)
        )

    def forward(self, cells: Tensor) -> Tensor:
        """Transforms [batch, cells, width] tokens."""
        query, key, value = self.ask(cells).unflatten(2, (3 * self.heads, HEAD_WIDTH)).transpose(1, 2).chunk(3, 1)
        cells = cells + self.answer(
            nn.functional.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)
        )
        return cells + self.think(cells)


class BoardTransformer(nn.Module):
    """Self-attention across squares, which can compare pieces, such as to find the tallest.

    `places` is the position embedding; its name is a weight name in cold.onnx.
    """

    def __init__(self, width: int, depth: int) -> None:
        super().__init__()
        self.places = nn.Parameter(0.2 * torch.randn(1, CELLS[0] * CELLS[1], width))
        self.layers = nn.Sequential(*(Attention(width) for _ in range(depth)), nn.LayerNorm(width))

    def forward(self, x: Tensor) -> Tensor:
        """Transforms a [batch, width, rows, columns] feature map."""
        return self.layers(x.flatten(2).transpose(1, 2) + self.places).transpose(1, 2).unflatten(2, CELLS)


class BoardNet(nn.Module):
    """Takes BGR values from 0 to 255. `fine` gives features at every eighth pixel, and `coarse` at every square."""

    def __init__(
        self, fine: nn.Sequential, coarse: nn.Sequential, offsets: nn.Module, widths: tuple[int, int, int]
    ) -> None:
        super().__init__()
        self.fine = fine
        self.coarse = coarse
        self.offsets = offsets
        self.fine_width, width, embedding = widths
        self.embed = nn.Sequential(
            build_convolution(width, 3 * width // 2, 1), build_convolution(3 * width // 2, embedding, 1)[:2]
        )
        self.classes = nn.Conv2d(embedding, len(CLASSES), 1)
        self.covered = nn.Conv2d(width, 1, 1)

    def compute_fine_features(self, image: Tensor) -> Tensor:
        """Returns the features of `image` at every eighth pixel."""
        return self.fine(normalise_image(image))

    def predict_squares(self, fine: Tensor) -> SquareOutputs:
        """Returns the per-square outputs for the features `fine`."""
        cells = self.coarse(fine)
        board = crop_playing_area(cells)
        embeddings = self.embed(board)
        return SquareOutputs(self.classes(embeddings), self.covered(cells), self.offsets(board), embeddings)

    def forward(self, image: Tensor) -> SquareOutputs:
        """Returns the per-square outputs for a batch of rectified images."""
        return self.predict_squares(self.compute_fine_features(image))


def build_small_network() -> BoardNet:
    """Returns the live network. It has only plain convolutions, which are the fastest to train and to run."""
    fine = nn.Sequential(
        build_convolution(3, 32, 6, 4),
        build_convolution(32, 32),
        build_convolution(32, 64, 3, 2),
        build_convolution(64, 64),
    )
    coarse = nn.Sequential(
        build_convolution(64, 96, 3, 2),
        Residual(96),
        build_convolution(96, 128, 4, 2),
        BoardContext(128),
        Residual(128),
        Residual(128),
    )
    return BoardNet(fine, coarse, nn.Conv2d(128, 2, 1), widths=(64, 128, 64))


def build_large_network(imagenet_weights: Path | None = None) -> BoardNet:
    """Returns a network built on three stages of ResNet-18, with eight times the small network's cost."""
    early, second, third = build_resnet_stages(imagenet_weights)
    # The first ImageNet layers need no fine-tuning, and freezing them halves the cost of training.
    fine = nn.Sequential(*early.requires_grad_(False), second)
    coarse = nn.Sequential(third, build_convolution(256, 192, 4, 2), Residual(192), BoardTransformer(192, depth=1))
    offsets = nn.Sequential(nn.Conv2d(192, 64, 1), nn.ReLU(), nn.Conv2d(64, 2, 1))
    return BoardNet(fine, coarse, offsets, widths=(128, 192, 96))


class Ensemble(nn.Module):
    """The cold model: the large network, and the small one on the image and its mirror, whose errors differ."""

    def __init__(self, small: BoardNet, large: BoardNet) -> None:
        super().__init__()
        self.small = small
        self.large = large
        self.others_in_a_set = nn.Buffer(torch.tensor(MAX_OTHER_PIECE_COUNTS).view(1, -1, 1, 1))

    def forward(self, image: Tensor) -> SquareOutputs:
        """Returns the combined outputs, with a penalty on classes that exceed their count in a standard set."""
        large = self.large(image)
        small = self.small(image)
        mirror = self.small(image.flip(3))
        mirror = SquareOutputs(*(part.flip(3) for part in mirror))
        mirror_offsets = torch.cat([-mirror.offsets[:, :1], mirror.offsets[:, 1:]], 1)
        classes = LARGE_WEIGHT * large.classes + SMALL_WEIGHT * (small.classes + mirror.classes)
        # A piece that could be a king or a queen is likelier the queen if there is a king elsewhere.
        probabilities = classes.softmax(1)
        surplus = 64 * probabilities.mean((2, 3), keepdim=True) - probabilities - self.others_in_a_set
        return SquareOutputs(
            classes=classes - SURPLUS_COST * (surplus.relu() - (surplus - 1).relu()),
            covered=(large.covered + small.covered + mirror.covered) / 3,
            offsets=(large.offsets + small.offsets + mirror_offsets) / 3,
            embeddings=torch.cat([large.embeddings, small.embeddings], 1),
        )
