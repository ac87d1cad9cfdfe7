import numpy as np
import pytest
import torch

from training.assets import load_assets
from training.samples import BoardSamples
from training.scene import generate_scene


@pytest.fixture(scope="session")
def assets():
    return load_assets(None, np.random.default_rng(0))


@pytest.fixture(scope="session")
def batch(assets):
    """Returns scenes of procedural sets, from a seed that training does not use."""
    torch.manual_seed(0)
    samples = BoardSamples(generate_scene, assets, [], torch.device("cpu"), new_scene_count=2, workers=0, seed=987_654)
    for _ in range(15):
        samples.render_group()
    return samples.sample_batch(12)
