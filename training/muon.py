"""The Muon optimiser: momentum, with each update made orthogonal.

PyTorch's own takes no convolutions, and works in bfloat16, which many CPUs lack.
"""

from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor

MOMENTUM = 0.93
WEIGHT_DECAY = 0.02


def orthogonalise_updates(updates: Tensor) -> Tensor:
    """Returns each matrix in the batch `updates`, approximately orthogonalised."""
    x = updates.flatten(2)
    x = (x / (x.norm(dim=(1, 2), keepdim=True) + 1e-7)).to(torch.bfloat16 if x.is_cuda else x.dtype)
    for _ in range(5):  # Newton-Schulz steps, with Keller Jordan's coefficients
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x.view(updates.shape)


class Muon:
    """Updates weights of equal shape as one batch, because launching many small GPU kernels is slow."""

    def __init__(self, weights: Iterable[Tensor]) -> None:
        weights_by_shape = defaultdict(list)
        for weight in weights:
            weights_by_shape[weight.shape].append(weight)
        self.groups = [(group, torch.zeros_like(torch.stack(group))) for group in weights_by_shape.values()]

    @torch.no_grad()
    def step(self, rate: float) -> None:
        """Applies one Nesterov momentum update with the learning rate `rate`."""
        for weights, velocity in self.groups:
            gradients = torch.stack([weight.grad for weight in weights if weight.grad is not None])
            velocity.mul_(MOMENTUM).add_(gradients)
            updates = orthogonalise_updates(gradients.add_(velocity, alpha=MOMENTUM))
            for weight, update in zip(weights, updates, strict=True):
                weight.mul_(1 - rate * WEIGHT_DECAY).sub_(update, alpha=rate)
