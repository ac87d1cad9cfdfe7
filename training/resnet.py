"""The first three stages of ResNet-18, named so that timm's ImageNet weights fit them."""

from pathlib import Path

from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn

WEIGHTS = "timm/resnet18.a1_in1k"
# The input is BGR, with about a third of the standard deviation of ImageNet's.
INPUT_GAIN = 3


class Block(nn.Module):
    """ResNet's basic block, which halves the resolution when it doubles the channels."""

    def __init__(self, input_channels: int, output_channels: int) -> None:
        super().__init__()
        stride = output_channels // input_channels
        self.conv1 = nn.Conv2d(input_channels, output_channels, 3, stride, 1, bias=False)
        self.bn1 = nn.BatchNorm2d(output_channels)
        self.conv2 = nn.Conv2d(output_channels, output_channels, 3, 1, 1, bias=False)
        self.bn2 = nn.BatchNorm2d(output_channels)
        self.downsample = nn.Sequential()
        if stride > 1:
            self.downsample.extend(
                [nn.Conv2d(input_channels, output_channels, 1, stride, bias=False), nn.BatchNorm2d(output_channels)]
            )

    def forward(self, x: Tensor) -> Tensor:
        """Returns the block's output for the feature map `x`."""
        return (self.bn2(self.conv2(self.bn1(self.conv1(x)).relu())) + self.downsample(x)).relu()


def download_weights() -> Path:
    """Returns the path of the ImageNet weights, which it fetches from Hugging Face on the first call."""
    return Path(hf_hub_download(WEIGHTS, "model.safetensors"))


def build_resnet_stages(weights_file: Path | None) -> tuple[nn.Sequential, nn.Module, nn.Module]:
    """Returns the stem with the first stage, the second and the third, initialised from `weights_file` if given."""
    parts = nn.ModuleDict({"conv1": nn.Conv2d(3, 64, 7, 2, 3, bias=False), "bn1": nn.BatchNorm2d(64)})
    for number, (input_channels, output_channels) in enumerate([(64, 64), (64, 128), (128, 256)], 1):
        parts[f"layer{number}"] = nn.Sequential(
            Block(input_channels, output_channels), Block(output_channels, output_channels)
        )
    if weights_file:
        weights = load_file(weights_file)
        weights["conv1.weight"] = INPUT_GAIN * weights["conv1.weight"].flip(1)
        parts.load_state_dict({name: weights[name] for name in parts.state_dict()})
    early = nn.Sequential(parts["conv1"], parts["bn1"], nn.MaxPool2d(3, 2, 1), nn.ReLU(), parts["layer1"])
    return early, parts["layer2"], parts["layer3"]
