"""Whether samples that share a code resemble each other, as one patient's samples do."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr

from oncozoo.datasets.audit.profiles import Profiles

CHANCE = 1e-4  # of calling a column that names no patients a code
FEWEST_REPEATED = 5  # codes that stand on several rows, for a test over them
LEAST_SPREAD = (
    0.25  # of the gaps, as a share of the distance, so that a few equal gaps prove nothing
)
# A patient's samples are at most this far apart, as a share of other samples' squared distance.
MOST_DISTANCE = 0.85
# With the same label as a patient's other samples, at most this share is left for slips.
MOST_OTHER_LABELS = 0.1


@dataclass(frozen=True, eq=False)
class Resemblance:
    """The cohort's labels and profiles, by which samples are compared."""

    labels: np.ndarray  # a row for each sample: its class, its value, or its status and time
    profiles: list[Profiles]

    def is_shown_by(
        self, samples: np.ndarray, codes: np.ndarray, title: str = "", by_labels: bool = True
    ) -> bool:
        """Whether equal `codes` go with close profiles or, with `by_labels`, with equal labels.

        Each sample is compared with one of its own code and one of the next code, so that a
        measurement such as age, along which patients change gradually, shows nothing. `title` is
        the codes' column, which is left out of the profiles.
        """
        rng = np.random.default_rng(0)
        # Rows of one code are taken in a random order, since a file may be sorted by class.
        order = np.lexsort((rng.random(len(codes)), codes))
        samples, codes = samples[order], np.unique(codes, return_inverse=True)[1][order]
        sizes = np.bincount(codes)
        rows = np.flatnonzero(codes[1:] == codes[:-1])
        if len(sizes) < 3 or not len(rows):
            return False
        next_code = np.where(codes[rows] == len(sizes) - 1, codes[rows] - 1, codes[rows] + 1)
        others = (np.cumsum(sizes) - sizes)[next_code] + rng.integers(sizes[next_code])
        first, partners = samples[rows], (samples[rows + 1], samples[others])
        within, between = ((self.labels[first] != self.labels[x]).any(axis=1) for x in partners)
        if by_labels and _is_lower(within, between, codes[rows], MOST_OTHER_LABELS):
            return True
        for profiles in self.profiles:
            within, between = (profiles.distances(first, x, title) for x in partners)
            if _is_lower(within, between, codes[rows], MOST_DISTANCE):
                return True
        return False

    def keeps_one_label(self, samples: np.ndarray, codes: np.ndarray) -> bool:
        """Whether each code has a single label, and each label several codes."""
        _, labels = np.unique(self.labels[samples], axis=0, return_inverse=True)
        pairs = np.unique(np.column_stack([codes, labels.ravel()]), axis=0)
        return len(pairs) == len(set(codes)) and np.bincount(pairs[:, 1]).min() >= 3


def _is_lower(
    within: np.ndarray, between: np.ndarray, codes: np.ndarray, most_share: float
) -> bool:
    """Whether `within` is clearly the lower, by a paired t-test over the codes."""
    known = ~np.isnan(within + between.astype(float))
    counts = np.bincount(codes[known])
    within, between = (
        np.bincount(codes[known], values[known])[counts > 0] / counts[counts > 0]
        for values in (within, between)
    )
    if len(within) < FEWEST_REPEATED or within.mean() > most_share * between.mean():
        return False
    gaps = within - between
    error = max(gaps.std(ddof=1), LEAST_SPREAD * between.mean(), 1e-12) / np.sqrt(len(gaps))
    return bool(stdtr(len(gaps) - 1, gaps.mean() / error) < CHANCE)
