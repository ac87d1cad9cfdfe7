from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import torch

from training.export import export_board_model, load_ensemble, load_shipped_pose_network
from training.network import crop_playing_area
from training.pose_model import PoseLoss, generate_robot_scene
from training.samples import BoardSamples
from training.train import build_parser, train_network
from training.view import TOPPLED

MODEL_DIRECTORY = Path(__file__).parents[2] / "vision"

# Each is listed for FP16 in docs/operators.md of onnx-tensorrt for TensorRT 10.
TENSORRT_OPERATORS = {
    "Add", "BatchNormalization", "Concat", "Conv", "Div", "Gemm", "GlobalAveragePool", "LayerNormalization", "MatMul",
    "MaxPool", "Mul", "Neg", "ReduceMean", "Relu", "Reshape", "Slice", "Softmax", "Split", "Sqrt", "Sub", "Transpose",
}  # fmt: skip


def load_shipped_network(name):
    ensemble = load_ensemble(MODEL_DIRECTORY / "cold.onnx").eval().requires_grad_(False)
    return ensemble if name == "cold" else ensemble.small


@pytest.mark.parametrize("name", ["live", "cold"])
def test_export_matches_pytorch_on_new_scenes(name, batch, tmp_path):
    network = load_shipped_network(name)
    export_board_model(network, tmp_path / "again.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "again.onnx")
    images = batch.images
    classes = np.concatenate([session.run(["classes"], {"image": image[None].numpy()})[0] for image in images])
    np.testing.assert_allclose(classes, network(images).classes, atol=2e-3)
    assert (classes.argmax(1) == batch.grids.numpy())[crop_playing_area(batch.hidden) < 0.1].mean() > 0.75


@pytest.mark.parametrize("name", ["live", "cold"])
def test_half_precision_preserves_predictions(name, batch):
    """Every weight, and every layer's result, is rounded to FP16, which also overflows as FP16 does."""
    network = load_shipped_network(name)
    images = batch.images
    exact = network(images)
    for module in network.half().float().modules():
        if not list(module.children()):
            module.register_forward_hook(lambda _module, _inputs, output: output.half().float())
    rounded = network(images)
    assert not torch.equal(rounded.classes, exact.classes)
    best, second = exact.classes.topk(2, dim=1).values.unbind(1)
    tied = best - second < 0.05
    assert tied.float().mean() < 0.05
    assert ((rounded.classes.argmax(1) == exact.classes.argmax(1)) | tied).all()
    torch.testing.assert_close(rounded.covered, exact.covered, atol=0.05, rtol=0)
    torch.testing.assert_close(rounded.classes.softmax(1), exact.classes.softmax(1), atol=0.02, rtol=0)
    torch.testing.assert_close(rounded.offsets, exact.offsets, atol=0.003, rtol=0)


@pytest.mark.parametrize("name", ["live", "cold"])
def test_shipped_models_use_only_tensorrt_operators_and_types(name, tmp_path):
    # The runtime makes its basic optimisations before it offers the graph to a provider.
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(tmp_path / "offered.onnx")
    onnxruntime.InferenceSession(MODEL_DIRECTORY / f"{name}.onnx", options)
    model = onnx.load(tmp_path / "offered.onnx")
    assert {node.op_type for node in model.graph.node} <= TENSORRT_OPERATORS
    assert {t.data_type for t in model.graph.initializer} <= {onnx.TensorProto.FLOAT, onnx.TensorProto.INT64}
    assert [9 <= opset.version <= 20 for opset in model.opset_import if not opset.domain] == [True]
    for tensor in (*model.graph.input, *model.graph.output):
        assert all(side.dim_value > 0 for side in tensor.type.tensor_type.shape.dim)


@pytest.mark.parametrize("name", ["small", "large"])
def test_training_starts_from_the_shipped_weights_and_resumes(name, tmp_path):
    checkpoint = tmp_path / "checkpoint.pt"
    for steps in ("1", "2"):
        options = ["--from-shipped", "--batch", "2", "--workers", "0", "--steps", steps]
        train_network(build_parser().parse_args([name, str(checkpoint), *options]))
    saved = torch.load(checkpoint)["weights"]
    before = load_shipped_network("cold").state_dict()
    assert 0 < (saved["network.embed.0.0.weight"] - before[f"{name}.embed.0.0.weight"]).abs().max() < 0.01
    assert saved["network.embed.0.1.num_batches_tracked"] == 2


def test_pose_model_locates_bases_and_detects_toppled_pieces(assets):
    batch = BoardSamples(
        generate_robot_scene, assets, [], torch.device("cpu"), new_scene_count=6, workers=0, seed=987_654
    ).sample_batch(6)
    network = load_shipped_pose_network().eval().requires_grad_(False)
    session = onnxruntime.InferenceSession(MODEL_DIRECTORY / "stance.onnx")
    fallen = np.concatenate([session.run(["fallen"], {"image": image[None].numpy()})[0] for image in batch.images])
    np.testing.assert_allclose(fallen, network(batch.images).fallen, atol=2e-3)
    is_toppled = (batch.pixel_labels == TOPPLED).numpy()
    assert (fallen[:, 0] > 0)[is_toppled].mean() > 0.5
    near = torch.max_pool2d(torch.from_numpy(is_toppled).float(), 3, 1, 1).numpy() > 0
    assert (fallen[:, 0] > 0)[~near].mean() < 0.01
    assert PoseLoss(network)(batch)[1] > 0.7


def test_pose_training_starts_from_shipped_weights(tmp_path):
    options = ["--from-shipped", "--batch", "2", "--workers", "0", "--steps", "2"]
    train_network(build_parser().parse_args(["stance", str(tmp_path / "stance.pt"), *options]))
    saved = torch.load(tmp_path / "stance.pt")["weights"]["network.embed.0.weight"]
    assert 0 < (saved - load_shipped_pose_network().state_dict()["embed.0.weight"]).abs().max() < 0.01
