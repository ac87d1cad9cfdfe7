"""The board model's training loss and its auxiliary heads."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from training.network import BoardNet, crop_playing_area
from training.samples import APPEARANCE_SIZE, UNLABELLED, Batch
from training.view import FOREIGN

# A square counts as covered once this much of it is hidden.
COVERED_SHARE = 0.25


def enable_autocast(device: torch.device) -> torch.autocast:
    """Returns a bfloat16 autocast context, disabled on a CPU without bfloat16 instructions, where it is slower."""
    is_supported = device.type == "cuda" or torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=is_supported)


def compute_side_logits(classes: Tensor) -> Tensor:
    """Reduces the 13 class logits in dimension 1 to logits for empty, white and black."""
    return torch.stack([group.logsumexp(1) for group in torch.split(classes, [1, 6, 6], dim=1)], dim=1)


class TrainingLoss(nn.Module):
    """Wraps a BoardNet with the auxiliary heads that are used only in training."""

    def __init__(self, network: BoardNet) -> None:
        super().__init__()
        self.network = network
        # Per-pixel labels supervise the early layers much more densely than the 64 square labels.
        self.pixels = nn.Conv2d(network.fine_width, 16, 1)
        # An embedding that encodes shape as well as class lets the daemon adapt to an unfamiliar set.
        self.appearances = nn.Conv2d(network.classes.in_channels, APPEARANCE_SIZE, 1)

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Returns the loss and the accuracy on unoccluded squares."""
        images = batch.images.float()
        with enable_autocast(images.device):
            fine = self.network.compute_fine_features(images.contiguous(memory_format=torch.channels_last))
            outputs = self.network.predict_squares(fine)
            pixels = self.pixels(fine)[:, : FOREIGN + 1]
            appearances = self.appearances(outputs.embeddings).float()
        scores = outputs.classes.float()
        targets = soften_targets(batch.grids, scores.shape[1], batch.cues[:, :1], batch.cues[:, 1:]).movedim(-1, 1)
        squares = functional.cross_entropy(scores, targets, reduction="none", label_smoothing=0.002)
        # Tracking depends on empty, white or black, so that distinction has a loss term of its own.
        side_targets = torch.stack([group.sum(1) for group in torch.split(targets, [1, 6, 6], dim=1)], dim=1)
        squares = squares + functional.cross_entropy(compute_side_logits(scores), side_targets, reduction="none")
        squares = squares + 2 * masked_l1_loss(outputs.offsets, batch.offsets)
        squares = squares + masked_l1_loss(appearances[:, :-1] / 10, batch.appearances[:, :-1]) / 2
        debris = batch.appearances[:, -1].nan_to_num()
        debris_losses = functional.binary_cross_entropy_with_logits(appearances[:, -1], debris, reduction="none")
        squares = squares + 2 * debris_losses
        visible = (1 - 1.6 * crop_playing_area(batch.hidden)).clamp(min=0)
        covered = functional.binary_cross_entropy_with_logits(
            outputs.covered[:, 0].float(), (batch.hidden / COVERED_SHARE).clamp(max=1)
        )
        pixel_loss = functional.cross_entropy(
            pixels.float(), batch.pixel_labels, ignore_index=UNLABELLED, reduction="none"
        )
        clear = crop_playing_area(batch.hidden) < 0.1
        accuracy = ((scores.argmax(1) == batch.grids) & clear).sum() / clear.sum().clamp(min=1)
        return (squares * visible).mean() + 2 * covered + 0.3 * pixel_loss.mean(), accuracy


def masked_l1_loss(predicted: Tensor, target: Tensor) -> Tensor:
    """Returns the absolute error summed over dimension 1, ignoring NaN values of `target`."""
    return ((predicted - target.nan_to_num()).abs() * ~target.isnan()).sum(1)


def soften_targets(classes: Tensor, class_count: int, has_type_cue: Tensor, has_side_cue: Tensor) -> Tensor:
    """Returns one-hot targets in a new last dimension, spread over the types or the sides that have no cue."""
    one_hot = (classes[..., None] == torch.arange(class_count, device=classes.device)).float()
    pieces = one_hot[..., 1:FOREIGN].unflatten(-1, (2, 6))
    pieces = torch.where(has_type_cue[..., None, None], pieces, pieces.mean(-1, keepdim=True))
    pieces = torch.where(has_side_cue[..., None, None], pieces, pieces.mean(-2, keepdim=True))
    return torch.cat([one_hot[..., :1], pieces.flatten(-2), one_hot[..., FOREIGN:]], -1)
