"""Static INT8 quantisation, for the model files that run on a CPU."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

import onnx
from onnxruntime import quantization

from training.view import Floats

# The heads and the input's normalisation stay in FP32: they cost little, and rounding them costs accuracy.
QUANTISED_SCOPES = ("/fine/", "/coarse/", "/embed/embed.0/")
CALIBRATION_PERCENTILE = 99.999


class CalibrationInputs(quantization.CalibrationDataReader):  # type: ignore[misc]
    """Adapts an iterable of model inputs to ONNX Runtime's calibration interface."""

    def __init__(self, inputs: Iterable[dict[str, Floats]]) -> None:
        self.inputs = iter(inputs)

    def get_next(self) -> dict[str, Floats] | None:
        """Returns the next input, or None after the last."""
        return next(self.inputs, None)


def quantise_model(source: Path, destination: Path, inputs: Iterable[dict[str, Floats]]) -> None:
    """Writes the model in `source` with INT8 convolutions, whose ranges it measures on `inputs`."""
    with tempfile.TemporaryDirectory() as directory:
        folded = Path(directory) / "folded.onnx"
        quantization.quant_pre_process(source, folded, skip_symbolic_shape=True)
        nodes = [node.name for node in onnx.load(folded).graph.node if node.name.startswith(QUANTISED_SCOPES)]
        quantization.quantize_static(
            folded,
            destination,
            CalibrationInputs(inputs),
            nodes_to_quantize=nodes,
            per_channel=True,
            # With 8-bit weights the multiply-add of AVX2 saturates.
            reduce_range=True,
            activation_type=quantization.QuantType.QUInt8,
            calibrate_method=quantization.CalibrationMethod.Percentile,
            extra_options={"CalibPercentile": CALIBRATION_PERCENTILE, "CalibTensorRangeSymmetric": False},
        )
