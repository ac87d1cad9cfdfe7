"""The piece model's training loss, and its accuracy on validation photos."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from training.loss import enable_autocast, masked_l1_loss, soften_targets
from training.piece_network import CLASS_COUNT, FEATURE_SIZE, UNLABELLED_TOKEN, PieceClassifier, PieceEncoder, Posture
from training.piece_photos import MARGIN, PhotoCrops
from training.piece_samples import CropBatch
from training.piece_scenes import CROPS_PER_BOARD, CropLabels
from training.shared_shapes import TypeCue
from training.view import COLOUR_SWAP, FOREIGN

HIDDEN_KEY_BIAS = -30.0
LABEL_SMOOTHING = 0.003
# The share of examples with a wrong type, as when a set-up has its king and queen swapped.
MISLABELLED_SHARE = 0.015


class PieceLoss(nn.Module):
    """Classifies each board of a pair twice: alone, and with the other board's pieces as labelled examples."""

    def __init__(self, encoder: PieceEncoder, classifier: PieceClassifier) -> None:
        super().__init__()
        self.encoder = encoder
        self.classifier = classifier
        # A direct head gives the encoder a gradient before the attention layers have learnt anything.
        self.single_crop_classes = nn.Linear(FEATURE_SIZE, CLASS_COUNT)
        self.side_swap = nn.Buffer(torch.tensor([*COLOUR_SWAP, FOREIGN]), persistent=False)

    def forward(self, batch: CropBatch) -> tuple[Tensor, Tensor]:
        """Returns the loss, and the share of crops that were classified correctly with examples."""
        labels = batch.labels
        board_shape = (-1, CROPS_PER_BOARD)
        images = batch.images.flatten(0, 1).float().contiguous(memory_format=torch.channels_last)
        with enable_autocast(images.device):
            encoding = self.encoder(images, labels.geometry.flatten(0, 1))
            features = encoding.features.unflatten(0, board_shape)
            tokens = torch.full(features.shape[:2], UNLABELLED_TOKEN, device=images.device)
            untaught = self.classifier(features, tokens, sample_key_bias(tokens, isolated_share=0.1))
            taught, taught_classes = self.classify_with_examples(features, labels)
            single = self.single_crop_classes(features)
        classes, type_cues, has_lighter_side = (
            column.reshape(board_shape) for column in (labels.classes, labels.type_cues, labels.has_lighter_side)
        )
        untaught_targets = soften_targets(classes, CLASS_COUNT, type_cues == TypeCue.CONVENTIONAL, has_lighter_side)
        taught_targets = soften_targets(
            taught_classes, CLASS_COUNT, type_cues != TypeCue.NONE, torch.ones_like(has_lighter_side)
        )
        loss = compute_cross_entropy(untaught, untaught_targets) + compute_cross_entropy(taught, taught_targets)
        loss = loss + 0.3 * compute_cross_entropy(single, untaught_targets)
        is_piece = ((classes > 0) & (classes < FOREIGN)).flatten()
        posture_losses = functional.cross_entropy(
            encoding.postures.float(), labels.postures.flatten(), reduction="none"
        )
        offsets, lean_errors = labels.corrections.flatten(0, 1).unbind(1)
        loss = loss + (posture_losses * is_piece).mean() + 2 * masked_l1_loss(encoding.offsets.float(), offsets).mean()
        loss = loss + 0.5 * masked_l1_loss(encoding.lean_errors.float(), lean_errors).mean()
        return loss, (taught.argmax(2) == taught_classes).float().mean()

    def classify_with_examples(self, features: Tensor, labels: CropLabels) -> tuple[Tensor, Tensor]:
        """Returns each board's logits, and its classes as the examples name them: sides are swapped in some pairs."""
        pair_count = len(labels.classes)
        device = features.device
        swap_chance = torch.where(labels.has_lighter_side[:, :1], 0.15, 0.5)
        is_swapped = torch.rand(pair_count, 1, device=device) < swap_chance
        classes = torch.where(is_swapped, self.side_swap[labels.classes], labels.classes).view(-1, CROPS_PER_BOARD)

        def take_other_board(values: Tensor) -> Tensor:
            return values.unflatten(0, (pair_count, 2)).flip(1).flatten(0, 1)

        examples = take_other_board(classes)
        is_upright = take_other_board(labels.postures.reshape(classes.shape)) == Posture.UPRIGHT
        is_usable = (examples < FOREIGN) & is_upright
        wrong_types = (examples - 1) // 6 * 6 + torch.randint(1, 7, examples.shape, device=device)
        is_mislabelled = (torch.rand(examples.shape, device=device) < MISLABELLED_SHARE) & (examples > 0) & is_usable
        examples = torch.where(is_mislabelled, wrong_types, examples)
        tokens = torch.cat([torch.full_like(classes, UNLABELLED_TOKEN), examples], 1)
        # In play one piece is checked at a time, so the other unlabelled crops are usually hidden.
        query_bias = sample_key_bias(classes, isolated_share=0.6)
        example_bias = torch.where(is_usable, 0.0, HIDDEN_KEY_BIAS)[:, None, None].expand_as(query_bias)
        among_queries = torch.cat([query_bias, example_bias], 3)
        among_examples = torch.cat([torch.full_like(query_bias, HIDDEN_KEY_BIAS), example_bias], 3)
        key_bias = torch.cat([among_queries, among_examples], 2)
        logits = self.classifier(torch.cat([features, take_other_board(features)], 1), tokens, key_bias)
        return logits[:, :CROPS_PER_BOARD], classes


def sample_key_bias(tokens: Tensor, isolated_share: float) -> Tensor:
    """Returns [boards, 1, crops, crops] biases that hide some crops from the others, and all in `isolated_share`."""
    board_count, crop_count = tokens.shape
    device = tokens.device
    visible_share = (3 * torch.rand(board_count, 1, 1, 1, device=device)).clamp(max=1)
    visible_share = visible_share * (torch.rand(board_count, 1, 1, 1, device=device) > isolated_share)
    is_visible = torch.rand(board_count, 1, 1, crop_count, device=device) < visible_share
    return torch.where(is_visible | torch.eye(crop_count, dtype=torch.bool, device=device), 0.0, HIDDEN_KEY_BIAS)


def compute_cross_entropy(logits: Tensor, targets: Tensor) -> Tensor:
    """Returns the mean cross entropy of [boards, crops, classes] logits against probabilities."""
    return functional.cross_entropy(
        logits.flatten(0, 1).float(), targets.flatten(0, 1), label_smoothing=LABEL_SMOOTHING
    )


@torch.no_grad()
def measure_accuracy(model: PieceLoss, photos: list[PhotoCrops]) -> float:
    """Returns the share of the pieces in `photos` that are classified correctly with no examples."""
    device = model.side_swap.device
    model.eval()
    # Every photo has another number of crops, and cuDNN would time its kernels again for each.
    benchmark = torch.backends.cudnn.benchmark
    torch.backends.cudnn.benchmark = False
    results = []
    for photo in photos:
        images = torch.from_numpy(photo.images[:, MARGIN:-MARGIN, MARGIN:-MARGIN]).to(device).permute(0, 3, 1, 2)
        features = model.encoder(images.float(), torch.from_numpy(photo.geometry).to(device)).features
        tokens = torch.full((1, len(features)), UNLABELLED_TOKEN, device=device)
        predicted = model.classifier(features[None], tokens)[0].argmax(1).cpu().numpy()
        results.append((predicted == photo.classes)[photo.classes > 0])
    torch.backends.cudnn.benchmark = benchmark
    model.train()
    return float(np.concatenate(results).mean())
