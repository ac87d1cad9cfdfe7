"""Writes checkpoints as the three ONNX models that the daemon runs."""

import argparse
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import nn

from training.loss import TrainingLoss
from training.network import Ensemble, SquareOutputs, build_large_network, build_small_network
from training.pose_model import PoseLoss, PoseNet, PoseOutputs
from training.view import NETWORK_VIEW

SHIPPED_COLD_MODEL = Path(__file__).parents[1] / "vision" / "cold.onnx"
SHIPPED_POSE_MODEL = SHIPPED_COLD_MODEL.with_name("stance.onnx")
MIN_PACKED_SIZE = 10_000
CODES_SUFFIX = ".codes"
SCALE_SUFFIX = ".step"
ZERO_POINT_NAME = "packed.zero"


def export_board_model(network: nn.Module, path: Path) -> None:
    """Writes `network`, whose input is the rectified board, to the ONNX file `path`."""
    width, height = NETWORK_VIEW.size
    output_names = list(PoseOutputs._fields if isinstance(network, PoseNet) else SquareOutputs._fields)
    export_packed(network, {"image": torch.zeros(1, 3, height, width)}, output_names, path)


def export_packed(network: nn.Module, inputs: dict[str, torch.Tensor], output_names: list[str], path: Path) -> None:
    """Writes `network` for the shapes of `inputs`, with a byte for each weight."""
    # Nothing is folded, so that training can resume from the file; runtimes fold it on loading.
    torch.onnx.export(
        network.cpu().eval(),
        tuple(inputs.values()),
        str(path),
        input_names=list(inputs),
        output_names=output_names,
        opset_version=17,
        do_constant_folding=False,
        training=torch.onnx.TrainingMode.PRESERVE,
        dynamo=False,
    )
    model = onnx.load(path)
    pack_weights(model.graph)
    onnx.save(model, path)


def pack_weights(graph: onnx.GraphProto) -> None:
    """Stores each weight tensor of MIN_PACKED_SIZE or more values as uint8, with nodes that convert it to float."""
    stored = [numpy_helper.from_array(np.array(128, np.float32), ZERO_POINT_NAME)]
    nodes = []
    for tensor in graph.initializer:
        name = tensor.name
        weights = numpy_helper.to_array(tensor)
        if weights.size < MIN_PACKED_SIZE:
            stored.append(numpy_helper.from_array(weights, name))
            continue
        scale = abs(weights).max(axis=tuple(range(1, weights.ndim)), keepdims=True) / 127 + np.float32(1e-12)
        quantised = (np.round(weights / scale) + 128).astype(np.uint8)
        stored += [
            numpy_helper.from_array(quantised, name + CODES_SUFFIX),
            numpy_helper.from_array(scale, name + SCALE_SUFFIX),
        ]
        nodes += [
            helper.make_node("Cast", [name + CODES_SUFFIX], [name + ".cast"], to=onnx.TensorProto.FLOAT),
            helper.make_node("Sub", [name + ".cast", ZERO_POINT_NAME], [name + ".signed"]),
            helper.make_node("Mul", [name + ".signed", name + SCALE_SUFFIX], [name]),
        ]
    graph.ClearField("initializer")
    graph.initializer.extend(stored)
    for node in reversed(nodes):
        graph.node.insert(0, node)


def load_packed_weights(path: Path) -> dict[str, torch.Tensor]:
    """Returns the state dict of the ONNX file at `path`, inverting pack_weights."""
    stored = {t.name: torch.tensor(numpy_helper.to_array(t)) for t in onnx.load(path).graph.initializer}
    zero = stored.pop(ZERO_POINT_NAME)
    for name in [name.removesuffix(CODES_SUFFIX) for name in stored if name.endswith(CODES_SUFFIX)]:
        stored[name] = (stored.pop(name + CODES_SUFFIX) - zero) * stored.pop(name + SCALE_SUFFIX)
    return stored


def load_ensemble(path: Path) -> Ensemble:
    """Returns the small and large networks with the weights of the cold.onnx at `path`."""
    ensemble = Ensemble(build_small_network(), build_large_network())
    ensemble.load_state_dict(load_packed_weights(path))
    return ensemble


def load_shipped_pose_network() -> PoseNet:
    """Returns the pose network with the weights of the shipped stance.onnx."""
    network = PoseNet(build_small_network())
    network.load_state_dict(load_packed_weights(SHIPPED_POSE_MODEL))
    return network


def main() -> None:
    """Exports the checkpoints on the command line, with the shipped weights for any that is omitted."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="directory for live.onnx, cold.onnx and stance.onnx")
    parser.add_argument("--small", type=Path, help="a checkpoint of the small network; default: the shipped one")
    parser.add_argument("--large", type=Path, help="the same for the large network")
    parser.add_argument("--stance", type=Path, help="the same for the stance network")
    args = parser.parse_args()
    ensemble = (
        Ensemble(build_small_network(), build_large_network())
        if args.small and args.large
        else load_ensemble(SHIPPED_COLD_MODEL)
    )
    pose_network = PoseNet(build_small_network()) if args.stance else load_shipped_pose_network()
    objectives = {
        args.small: TrainingLoss(ensemble.small),
        args.large: TrainingLoss(ensemble.large),
        args.stance: PoseLoss(pose_network),
    }
    for checkpoint, objective in objectives.items():
        if checkpoint:
            objective.load_state_dict(torch.load(checkpoint, map_location="cpu")["weights"])
    args.out.mkdir(parents=True, exist_ok=True)
    export_board_model(ensemble.small, args.out / "live.onnx")
    export_board_model(ensemble, args.out / "cold.onnx")
    export_board_model(pose_network, args.out / "stance.onnx")


if __name__ == "__main__":
    main()
