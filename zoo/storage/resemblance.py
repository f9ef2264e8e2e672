"""Finding the rows of a new table that are patients of a known one, also on another scale.

Both tables have the same columns here, with NaN for gaps.
"""

import numpy as np
from scipy import spatial, stats

from oncozoo.datasets import Table
from oncozoo.datasets.audit.profiles import MANY_COLUMNS, profiles_of, replicates

CLIP = 5.0  # deviations, so that one wild value cannot hide a match
CELLS = 2**22  # in a temporary array
CALIBRATION = 1000  # known samples that show how often a match is a coincidence
FALSE_ALARM = 1e-3  # the chance, by each test, of taking a cohort of new patients for old ones
FEWEST_ROWS = 8  # with fewer, a cohort says little of a column's scale
FEWEST_COLUMNS = 3  # strangers share one or two values, such as an age
FEWEST_MEASURED = 4  # columns with many values; the ranks of fewer agree by chance
NEAR_SHARE = 0.02  # of the known samples: the nearest, among which a patient's other sample lies


def same_patients(known: np.ndarray, patients: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Marks the new rows that repeat a known one. `patients` numbers each known row's patient.

    Logarithms and a sample's depth leave the order within a row as it is, and z-scores or other
    units leave the order within a column. So both orders are compared too.
    """
    if known.shape[1] < FEWEST_COLUMNS:
        return np.zeros(len(new), bool)
    matched = _too_near(_z_scores(known, known), patients, _z_scores(new, known))
    # Codes and calls have few orders, which strangers share.
    is_measured = profiles_of(Table.of(known)).is_measurement
    if is_wide := is_measured.sum() >= MANY_COLUMNS:
        matched |= _replicates(_shares(known, axis=1), _shares(new, axis=1))
    if len(new) >= FEWEST_ROWS and is_measured.sum() >= FEWEST_MEASURED:
        old_shares, new_shares = _shares(known, axis=0), _shares(new, axis=0)
        if is_wide:
            return matched | _replicates(old_shares, new_shares)
        z = _z_scores(new_shares, old_shares)
        matched |= _too_near(_z_scores(old_shares, old_shares), patients, z)
    return matched


def are_alike(known: np.ndarray, new: np.ndarray, known_rows: np.ndarray) -> bool:
    """Whether the new rows lie near these known rows, one for each, too often for chance."""
    some = slice(None, None, 1 + len(new) // CALIBRATION)
    first, second = (np.nan_to_num(_shares(x, axis=0) - 0.5) for x in (known, new))
    distance = spatial.distance.cdist(second[some], first, "sqeuclidean")
    to_pair = distance[np.arange(len(distance)), known_rows[some]]
    nearest = max(1, int(NEAR_SHARE * len(known)))
    hits = np.sum((distance <= to_pair[:, None]).sum(axis=1) <= nearest)
    # Two files that are both sorted by class pair like with like, hence the factor.
    return bool(
        hits > stats.binom.isf(FALSE_ALARM, len(distance), min(1, 5 * nearest / len(known)))
    )


def _z_scores(values: np.ndarray, reference: np.ndarray) -> np.ndarray:
    columns = np.ma.masked_invalid(reference.astype(float))
    mean, deviation = columns.mean(axis=0).filled(0), columns.std(axis=0).filled(0)
    z = (np.where(np.isfinite(values), values, mean) - mean) / np.where(
        deviation, deviation, np.inf
    )
    return z.clip(-CLIP, CLIP)


def _shares(values: np.ndarray, axis: int) -> np.ndarray:
    """Ranks along an axis, from 0 to 1."""
    ranks = stats.rankdata(values, axis=axis, nan_policy="omit")
    return (ranks - 0.5) / np.maximum(np.sum(~np.isnan(values), axis=axis, keepdims=True), 1)


def _replicates(known: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Marks the new rows that the audit of both tables as one would pair with a known row."""
    pairs = np.sort(replicates(profiles_of(Table.of(np.vstack([known, new])))), axis=1) - len(known)
    return np.isin(np.arange(len(new)), pairs[pairs[:, 0] < 0, 1])


def _nearness(
    known: np.ndarray, owners: np.ndarray, z: np.ndarray, skipped: np.ndarray
) -> np.ndarray:
    """The distance to the nearest known patient, but for the `skipped`, over that to the second."""
    ratios, step, squares = [], max(1, CELLS // len(known)), np.square(known).sum(axis=1)
    for start in range(0, len(z), step):
        rows = z[start : start + step]
        distance = np.square(rows).sum(axis=1)[:, None] + squares - 2 * rows @ known.T
        distance = np.sqrt(np.maximum(distance.round(9), 0))  # equal rows are at exactly 0
        distance[skipped[start : start + step, None] == owners] = np.inf
        first, nearest = distance.min(axis=1), owners[distance.argmin(axis=1)]
        second = distance.min(axis=1, where=nearest[:, None] != owners, initial=np.inf)
        usable = np.isfinite(second) & (second > 0)
        ratios.append(np.divide(first, second, out=np.ones(len(first)), where=usable))
    return np.concatenate(ratios)


def _too_near(known: np.ndarray, patients: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Marks the new z-scores that lie too near one known patient for chance.

    For a new patient, nearness to the power of the data's intrinsic dimension is uniform from 0 to
    1 (Facco, d'Errico, Rodriguez and Laio, "Estimating the intrinsic dimension of datasets by a
    minimal neighborhood information"). A few coded columns do give equal rows by chance, so there
    must also be more matches than the known patients have among themselves.
    """
    some = slice(None, None, 1 + len(known) // CALIBRATION)
    among_known = _nearness(known, patients, known[some], patients[some])
    informative = among_known[(among_known > 0) & (among_known < 1)]
    if not informative.size:
        return np.zeros(len(new), bool)
    # Half the estimate, because real cohorts have denser and thinner regions.
    dimension = -0.5 / np.log(informative).mean()
    limit = (FALSE_ALARM / len(new)) ** (1 / dimension)
    matched = _nearness(known, patients, new, np.full(len(new), -1)) < limit
    # Where values repeat, a coincidence is possible even if the known patients show none.
    repeats = all(len(np.unique(column)) < len(column) / 2 for column in known.T)
    if coincidences := np.sum(among_known < limit) + repeats:
        by_chance = stats.betabinom(len(new), coincidences, len(among_known)).isf(FALSE_ALARM)
        matched &= matched.sum() > by_chance
    return matched
