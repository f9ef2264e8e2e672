"""The times, in years, at which a survival model answers, and hazards up to them."""

import numpy as np

from oncozoo.statistics import at_risk
from oncozoo.statistics.likelihoods import PartialLikelihood

ROUND_NUMBERS = (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 7, 8, 9)  # times any power of ten
FIRST_SHARE = 0.02  # of the longest follow-up; a curve's first time is no earlier
USUAL_HORIZONS = (1.0, 3.0, 5.0, 10.0)
# Follow-up supports a time if this many patients reach it, or this share of a small cohort.
FEWEST_AT_RISK, LEAST_SHARE_AT_RISK = 10, 0.1
EXTRA_EVENTS = 0.1  # spread over the whole follow-up, so that a cumulative hazard always rises


def round_times(follow_up: np.ndarray) -> np.ndarray:
    """About twenty round times within the follow-up. None is taken from a patient."""
    longest = follow_up.max() or 1.0
    powers = 10.0 ** (np.floor(np.log10(longest)) + np.arange(-2, 1))
    times = np.outer(powers, ROUND_NUMBERS).ravel().round(12)
    return times[(times >= FIRST_SHARE * longest) & (times <= longest)]


def supported(follow_up: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Those of the times that enough patients reach."""
    fewest = min(FEWEST_AT_RISK, LEAST_SHARE_AT_RISK * len(follow_up))
    return times[at_risk(follow_up, times) >= fewest]


def default_horizons(follow_up: np.ndarray) -> np.ndarray:
    """The usual horizons that follow-up supports, or else the last round time that it does."""
    times = round_times(follow_up)
    for choice in (np.array(USUAL_HORIZONS), supported(follow_up, times)[-1:]):
        if len(horizons := supported(follow_up, choice)):
            return horizons
    return times[:1]


def cumulative_hazard(
    follow_up: np.ndarray, event: np.ndarray, scores: np.ndarray, times: np.ndarray
) -> np.ndarray:
    """Breslow's estimate at each of the times, for a patient whose score is zero."""
    likelihood = PartialLikelihood(follow_up, event)
    steps = np.append(0, likelihood.baseline_hazard(scores))
    hazard = steps[np.searchsorted(np.unique(follow_up), times, side="right")]
    return hazard + EXTRA_EVENTS / np.exp(scores).sum() * times / times[-1]


def between(times: np.ndarray, hazards: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Cumulative hazards (last axis) at other times. The rate is constant between two `times`.

    After the last of them it is the mean rate so far.
    """
    edges = np.append(0, times)
    right = np.searchsorted(edges, wanted).clip(1, len(times))
    left = np.where(wanted > times[-1], 0, right - 1)
    from_zero = np.concatenate([np.zeros_like(hazards[..., :1]), hazards], axis=-1)
    share = (wanted - edges[left]) / (edges[right] - edges[left])
    return (1 - share) * from_zero[..., left] + share * from_zero[..., right]
