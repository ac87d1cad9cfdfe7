"""Augmentations that simulate uneven lighting and a low-cost camera on batches of linear images."""

from functools import partial

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from training.view import NETWORK_VIEW

JPEG_BLOCK = 8
# A batch is split into this many chunks, each with its own resolution.
RESOLUTIONS = 4
TO_LUMA_CHROMA = np.array([[0.114, 0.587, 0.299], [0.5, -0.331, -0.169], [-0.081, -0.419, 0.5]])
FREQUENCIES = np.arange(JPEG_BLOCK)
COSINES = np.cos(np.outer(FREQUENCIES, FREQUENCIES + 0.5) * np.pi / JPEG_BLOCK) / 2
COSINES[0] /= np.sqrt(2)


class Sensor:
    """Samples random values on the images' device, because copying them there would stall a GPU."""

    def __init__(self, rng: Generator, device: torch.device, min_resolution: float = 0.55) -> None:
        """`min_resolution` is the lowest resolution of the simulated camera, relative to that of the images."""
        self.rng = rng
        self.device = device
        self.min_resolution = min_resolution
        self.precision = torch.float16 if device.type == "cuda" else torch.float32
        to_tensor = partial(torch.tensor, dtype=self.precision, device=device)
        self.to_luma_chroma = to_tensor(TO_LUMA_CHROMA)
        self.from_luma_chroma = to_tensor(np.linalg.inv(TO_LUMA_CHROMA))
        self.cosines = to_tensor(np.kron(COSINES, COSINES))
        self.quantisation_steps = to_tensor((12 + 7.5 * np.add.outer(FREQUENCIES, FREQUENCIES).ravel()) / 255)
        self.warm = to_tensor([[-1], [0], [1]])
        self.green = to_tensor([[0], [1], [0]])

    def sample_uniform(self, low: float, high: float, *shape: int) -> Tensor:
        """Returns a tensor of `shape`, uniform from `low` to `high`."""
        return torch.empty(shape, dtype=self.precision, device=self.device).uniform_(low, high)

    def sample_normal(self, deviation: float, *shape: int) -> Tensor:
        """Returns a normal tensor of `shape`, with mean 0 and standard `deviation`."""
        return torch.empty(shape, dtype=self.precision, device=self.device).normal_(0, deviation)

    def sample_per_image(self, images: Tensor, low: float, high: float, probability: float = 1) -> Tensor:
        """Returns one value for each image: uniform from `low` to `high` with `probability`, otherwise 0."""
        shape = (len(images), 1, 1, 1)
        return self.sample_uniform(low, high, *shape) * (self.sample_uniform(0, 1, *shape) <= probability)

    def capture_images(self, light: Tensor) -> Tensor:
        """Applies lighting, exposure and degradation to the linear `light`. Returns values from 0 to 1."""
        exposed = self.apply_exposure(torch.addcmul(self.sample_glare(light), light, self.sample_illumination(light)))
        return torch.cat([self.degrade_images(part) for part in exposed.chunk(RESOLUTIONS)])

    def add_motion_blur(self, light: Tensor, foreign: Tensor) -> tuple[Tensor, Tensor]:
        """Composites the previous image's occluder over each image, motion-blurred and so partly transparent.

        Returns the light and each pixel's occluded fraction.
        """
        kernel_size = [1 + 2 * int(radius) for radius in self.rng.integers(0, 6, 2)]
        small = functional.avg_pool2d(torch.cat([light * foreign, foreign], 1), 4).roll(1, 0)
        small = functional.avg_pool2d(
            small, kernel_size, 1, [side // 2 for side in kernel_size], count_include_pad=False
        )
        hand, opacity = torch.split(functional.interpolate(small, light.shape[2:], mode="bilinear"), [3, 1], 1)
        return torch.addcmul(hand, light, 1 - opacity), torch.maximum(foreign, opacity)

    def sample_illumination(self, light: Tensor) -> Tensor:
        """Returns a per-pixel gain: uneven light, and sometimes a person's shadow or bands of sunlight."""

        def sample_noise(cells: int) -> Tensor:
            return functional.interpolate(self.sample_normal(1, len(light), 1, cells, cells), (66, 60), mode="bicubic")

        shadow = ((sample_noise(5) - 0.5) * self.sample_per_image(light, 2, 12)).clamp(0, 1) * self.sample_per_image(
            light, 0.2, 0.8, probability=0.3
        )
        field = (sample_noise(3) * self.sample_per_image(light, 0, 0.35)).exp() * (1 - shadow)
        rows = torch.arange(66, dtype=self.precision, device=self.device)[:, None]
        columns = torch.arange(60, dtype=self.precision, device=self.device)
        phases = (
            rows * self.sample_per_image(light, -1, 1)
            + columns * self.sample_per_image(light, -1, 1)
            + self.sample_per_image(light, 0, 7)
        )
        sunlit = (4 * phases.sin()).clamp(0, 1) * (4 * sample_noise(3)).clamp(0, 1)
        field = field * (1 + sunlit * self.sample_per_image(light, 0.5, 4, probability=0.08))
        return functional.interpolate(field, light.shape[2:], mode="bilinear")

    def sample_glare(self, light: Tensor) -> Tensor:
        """Returns the light that a lamp's reflection adds to parts of some images."""
        noise = functional.interpolate(self.sample_normal(1, len(light), 1, 7, 7), (66, 60), mode="bicubic")
        patches = ((noise - self.sample_per_image(light, 0.6, 1.6)) * self.sample_per_image(light, 1, 6)).clamp(0, 1)
        strength = self.sample_per_image(light, 0.2, 1.1, probability=0.1) ** 2
        return functional.interpolate(patches * strength, light.shape[2:], mode="bilinear")

    def apply_exposure(self, light: Tensor) -> Tensor:
        """Applies automatic exposure, white balance errors, flare and a tone curve."""
        count, _, height, width = light.shape
        sampled = light[:, :, height // 4 : -height // 8 : 7, width // 8 : -width // 8 : 7]
        metered = 0.7 * sampled.mean((1, 2, 3), True) + 0.1 * sampled.mean(1, True).amax((2, 3), True).clamp(max=1.3)
        dimness = self.sample_per_image(light, 0, 2.2, probability=0.12)
        exposure = (self.sample_per_image(light, -1.9, -0.55) - dimness).exp() / metered.clamp(min=0.01)
        saturation = self.sample_per_image(light, 0.55, 1.3)[:, 0]
        mixing = torch.eye(3, dtype=self.precision, device=self.device) * saturation + (1 - saturation) / 3
        warmth = self.sample_normal(0.19, count, 1, 1) + self.sample_per_image(light, 0, 0.7, probability=0.12)[:, 0]
        balance = (self.warm * warmth + self.green * self.sample_normal(0.06, count, 1, 1)).exp() * exposure[:, 0]
        flare = (self.sample_per_image(light, 0, 0.15) ** 2 - self.sample_per_image(light, 0, 0.004)) * (-dimness).exp()
        light = (mix_channels(light, (mixing + self.sample_normal(0.025, count, 3, 3)) * balance) + flare).clamp(min=0)
        is_greyscale = self.sample_per_image(light, 1, 1, probability=0.05)
        light = torch.lerp(light, light.mean(1, keepdim=True).expand_as(light), is_greyscale)
        # Phones roll the highlights off; webcams clip them.
        knee = self.sample_per_image(light, 0, 1.2, probability=0.6)
        return (light * (1 + 0.8 * knee) / (1 + knee * light)).clamp(max=1) ** self.sample_per_image(light, 0.42, 0.75)

    def degrade_images(self, images: Tensor) -> Tensor:
        """Reduces the resolution, more so vertically, then applies blur or sharpening, noise and compression."""
        size = images.shape[2:]
        uniform = self.rng.uniform
        scale = 1 if self.rng.random() < 0.6 else 1 - (1 - self.min_resolution) * uniform() ** 1.4
        vertical_scale = uniform(0.45, 1) if self.rng.random() < 0.3 else 1
        small = [
            max(round(side * s / 16), 6) * 16 for side, s in zip(size, (scale * vertical_scale, scale), strict=True)
        ]
        images = functional.interpolate(images, small, mode="bilinear")
        blurred = functional.avg_pool2d(images, 3, 1, 1, count_include_pad=False)
        images = torch.lerp(
            images,
            blurred,
            self.sample_per_image(images, 0, 0.9, probability=0.5)
            - self.sample_per_image(images, 0, 1.6, probability=0.3),
        )
        images = torch.addcmul(images, torch.randn_like(images), self.sample_per_image(images, 0, 0.2) ** 2)
        if self.rng.random() < 0.45:
            images = self.compress_images(images)
        return functional.interpolate(images, size, mode="bilinear").clamp(0, 1)

    def compress_images(self, images: Tensor) -> Tensor:
        """Approximates JPEG: quantises the luma's DCT coefficients and subsamples the chroma."""
        count, _, height, width = images.shape
        luma, chroma = torch.split(mix_channels(images, self.to_luma_chroma), [1, 2], 1)
        blocks = functional.pixel_unshuffle(luma, JPEG_BLOCK).flatten(2)
        step = self.quantisation_steps[:, None] * self.sample_uniform(0.25, 1, count, 1, 1) ** 2
        blocks = self.cosines.T @ ((self.cosines @ blocks / step).round() * step)
        luma = functional.pixel_shuffle(blocks.view(count, -1, height // JPEG_BLOCK, width // JPEG_BLOCK), JPEG_BLOCK)
        chroma = functional.avg_pool2d(chroma, int(self.rng.choice([2, 2, 4])))
        chroma = functional.interpolate(chroma, (height, width), mode="bilinear")
        return mix_channels(torch.cat([luma, chroma], 1), self.from_luma_chroma)

    def sample_frame_mask(self, images: Tensor) -> Tensor:
        """Returns a mask that is False in the margins that a tightly framed camera does not see."""
        count, _, height, width = images.shape
        variant = self.sample_uniform(0, 1, count, 1, 1, 1)
        scale = NETWORK_VIEW.pixels_per_square
        x = (torch.arange(width, device=self.device) + 0.5) / scale + NETWORK_VIEW.left - 4
        y = NETWORK_VIEW.far - 4 - (torch.arange(height, device=self.device)[:, None] + 0.5) / scale
        inside = torch.ones((), dtype=torch.bool, device=self.device)
        for outwards, along in ((x, y), (-x, y), (y, x), (-y, x)):
            gap = (
                self.sample_per_image(images, -0.05, 1)
                + self.sample_per_image(images, 3, 3, probability=0.5)
                + 3 * (variant > 0.4)
            )
            slant = self.sample_per_image(images, -0.1, 0.1)
            inside = inside & (outwards - 4 - gap * (variant > 0.13) < along * slant * (variant > 0.13))
        return inside


def mix_channels(images: Tensor, matrix: Tensor) -> Tensor:
    """Multiplies each pixel's channels by `matrix`."""
    return (matrix @ images.flatten(2)).view(images.shape)
