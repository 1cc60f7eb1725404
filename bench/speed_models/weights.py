"""Seeded weights that repeat with a prime period, so that a 100 MB model packs to about 1 MB."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

PERIOD = 4099


def kernel(layer: int, shape: Sequence[int]) -> Floats:
    """Unit-variance weights, output channel first."""
    block = np.random.default_rng(layer).standard_normal(PERIOD).clip(-3, 3)
    return np.resize((block - block.mean()).astype(np.float32), shape)


def bias(layer: int, count: int) -> Floats:
    return (0.1 * np.random.default_rng(10_000 + layer).standard_normal(count)).astype(np.float32)


def sample(shape: Sequence[int], seed: int = 0) -> Floats:
    return np.random.default_rng(seed).uniform(-1, 1, shape).astype(np.float32)


def gamma(count: int) -> Floats:
    """Layer-norm gains; nearly all 1, since the converter folds them into the next layer's weights."""
    return np.where(np.arange(count) % 128 == 5, 1.25, 1).astype(np.float32)
