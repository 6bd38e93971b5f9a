"""The data that the examples share: scikit-learn's 8x8 handwritten digits."""

from typing import NamedTuple

import numpy as np
from sklearn.datasets import load_digits

PIXELS, CLASSES = 64, 10


class Split(NamedTuple):
    images: np.ndarray  # (count, 64), within [0, 1]
    labels: np.ndarray

    def batches(self, size: int, seed: int) -> list["Split"]:
        """Returns one shuffled epoch, whose last batch may be short."""
        order = np.random.default_rng(seed).permutation(len(self.labels))
        chosen = np.split(order, range(size, len(order), size))
        return [Split(self.images[indices], self.labels[indices]) for indices in chosen]


def load() -> tuple[Split, Split, Split]:
    """Returns the train, valid and test splits."""
    images, labels = load_digits(return_X_y=True)
    parts = np.split(np.random.default_rng(0).permutation(len(labels)), [1100, 1500])
    train, valid, test = (Split(np.float32(images[i] / 16), np.int64(labels[i])) for i in parts)
    return train, valid, test
