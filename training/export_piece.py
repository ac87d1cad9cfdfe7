"""Writes a checkpoint of the piece model as the ONNX files that the daemon runs."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
import torch

from training.assets import load_assets
from training.crop import CROP_HEIGHT, CROP_WIDTH
from training.export import SHIPPED_COLD_MODEL, export_packed, load_packed_weights
from training.piece_loss import PieceLoss
from training.piece_network import FEATURE_SIZE, UNLABELLED_TOKEN, Encoding, PieceClassifier, PieceEncoder
from training.piece_samples import PieceSamples
from training.quantise import quantise_model
from training.view import Floats

ENCODER_FILE = "piece.onnx"
QUANTISED_ENCODER_FILE = "piece-int8.onnx"
CLASSIFIER_FILE = "piece-classifier.onnx"
CALIBRATION_PAIR_COUNT = 16
CALIBRATION_CROPS_PER_PAIR = 12


class DeployedClassifier(torch.nn.Module):
    """PieceClassifier for one set, with float labels. As in training, examples do not attend to unlabelled crops."""

    def __init__(self, classifier: PieceClassifier) -> None:
        super().__init__()
        self.classifier = classifier

    def forward(self, features: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        """Returns [crops, classes] logits for [crops, FEATURE_SIZE] `features` and [crops] `labels`."""
        is_unlabelled = (labels == UNLABELLED_TOKEN).float()
        key_bias = -30 * (1 - is_unlabelled[:, None]) * is_unlabelled
        return self.classifier(features[None], labels.long()[None], key_bias)[0]


def generate_calibration_inputs() -> Iterator[dict[str, Floats]]:
    """Yields rendered crops of several sets."""
    assets = load_assets(None, np.random.default_rng(0))
    samples = PieceSamples(assets, [], torch.device("cpu"), new_scene_count=1, workers=0, seed=0)
    for _ in range(CALIBRATION_PAIR_COUNT):
        batch = samples.sample_batch(1)
        for index in torch.randperm(batch.images.shape[1])[:CALIBRATION_CROPS_PER_PAIR]:
            yield {"image": batch.images[:, index].numpy(), "geometry": batch.labels.geometry[:, index].numpy()}


def export_piece_model(model: PieceLoss, output_directory: Path) -> None:
    """Writes the encoder, its INT8 version and the classifier."""
    crop = {"image": torch.zeros(1, 3, CROP_HEIGHT, CROP_WIDTH), "geometry": torch.zeros(1, 3)}
    export_packed(model.encoder, crop, list(Encoding._fields), output_directory / ENCODER_FILE)
    quantise_model(
        output_directory / ENCODER_FILE, output_directory / QUANTISED_ENCODER_FILE, generate_calibration_inputs()
    )
    torch.onnx.export(
        DeployedClassifier(model.classifier).eval(),
        (torch.zeros(5, FEATURE_SIZE), torch.zeros(5)),
        str(output_directory / CLASSIFIER_FILE),
        input_names=["features", "labels"],
        output_names=["classes"],
        dynamic_axes={name: {0: "crops"} for name in ("features", "labels", "classes")},
        opset_version=17,
        # Folding would rename the weights, which load_piece_model reads back.
        do_constant_folding=False,
        dynamo=False,
    )


def load_piece_model(directory: Path = SHIPPED_COLD_MODEL.parent) -> PieceLoss:
    """Returns the piece model with the weights of the files in `directory`, by default the built-in ones."""
    model = PieceLoss(PieceEncoder(), PieceClassifier())
    model.encoder.load_state_dict(load_packed_weights(directory / ENCODER_FILE))
    initialisers = onnx.load(directory / CLASSIFIER_FILE).graph.initializer
    weights = {tensor.name: torch.tensor(onnx.numpy_helper.to_array(tensor)) for tensor in initialisers}
    DeployedClassifier(model.classifier).load_state_dict(weights)
    return model


def main() -> None:
    """Exports the checkpoint on the command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("output_directory", type=Path)
    args = parser.parse_args()
    model = PieceLoss(PieceEncoder(), PieceClassifier())
    model.load_state_dict(torch.load(args.checkpoint, map_location="cpu")["weights"])
    args.output_directory.mkdir(parents=True, exist_ok=True)
    export_piece_model(model, args.output_directory)


if __name__ == "__main__":
    main()
