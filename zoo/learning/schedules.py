"""Epochs, batch sizes and trials by the number of rows."""

import math

import numpy as np

from oncozoo.oracles.batched import accelerators

# Rows in a batch: fewer give a noisy gradient, and more give too few steps for the time.
SMALLEST_BATCH, LARGEST_BATCH = 16, 256
FEWEST_EPOCHS, USUAL_EPOCHS, MOST_EPOCHS = 3, 30, 100
FEWEST_ROWS_SEEN, MOST_ROWS_SEEN = 3000, 30_000  # over all epochs, by a network on image features
TRIALS_STEP, ROWS_PER_STEP = 4, 200  # so many more rows can rank so many more candidates
GPU_FACTOR = 2  # a GPU trains a batch of small candidates in one call


def trials_for(rows: int, most: int) -> int:
    """A search's budget. Among few rows, the winner of many trials is only the luckiest."""
    trials = min(most, TRIALS_STEP * (1 + rows // ROWS_PER_STEP))
    return trials * (GPU_FACTOR if accelerators() else 1)


def bounded_batch(size: int) -> int:
    """The nearest batch size that is neither too small nor too large."""
    return min(LARGEST_BATCH, max(SMALLEST_BATCH, size))


def schedule(rows: int, batches: int, updates: int) -> tuple[int, int]:
    """Epochs and a batch size that give about so many batches an epoch, and updates in all."""
    size = bounded_batch(math.ceil(rows / batches))
    return max(FEWEST_EPOCHS, round(updates / math.ceil(rows / size))), size


def epochs_for(rows: int) -> int:
    """More passes over a small cohort, and fewer over many thousands of tiles."""
    seen = np.clip(USUAL_EPOCHS * rows, FEWEST_ROWS_SEEN, MOST_ROWS_SEEN)
    return int(np.clip(seen // rows, FEWEST_EPOCHS, MOST_EPOCHS))
