"""Making each check of a table, with the reason that it gives."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy import stats

from oncozoo.layers.guards import Coverage, Limits, Scale

FAR = 10  # deviations from the mean; new patients of the same scale hardly ever get there
# A limit lies this factor beyond what 99% of the training rows reach.
MARGIN, USUAL = 1.5, 0.99
MANY_WATCHED = 20  # the mean of so many values is steady enough to judge a row by
# Shares of the training rows' agreement. Other platforms reach about 0.6, and z-scores about 0.1.
# A row that is centred near 0, as those are, must show more.
LEAST_AGREEMENT, LEAST_IF_CENTRED = 0.3, 0.5
LEAST_MISFIT = 3  # a row with less than so many times the usual squared error is never refused
RARE = 1e-4  # the chance that normal errors pass the limit of a table with few columns

ALIGN = "If this is a whole cohort from one laboratory, use --align."
PREPARE = "Prepare it as the training table was prepared."


def coverage(modality: str, weights: np.ndarray, most_absent: np.ndarray) -> Coverage:
    """The check that the absent cells of a row hold at most these shares of the weights."""
    reason = (
        f"Too few of the {modality} features that matter have a value: the model holds with up to "
        f"{most_absent[0]:.0%} of them absent. Add the others, which `model.inputs` lists."
    )
    state = {"weights_by_cell": weights, "most_absent": most_absent + 1e-4}
    return Coverage.holding(state, reasons=[reason])


def without_last_cells(check: Coverage, count: int) -> Coverage:
    """The same check, for a table that has lost its last columns, which had no weight."""
    weights, most_absent = check.weights_by_cell.numpy()[:-count], check.most_absent.numpy()
    state = {"weights_by_cell": weights, "most_absent": most_absent}
    return Coverage.holding(state, reasons=check.reasons)


def bounds(profile: Mapping[str, list]) -> dict[str, np.ndarray]:
    """From `drift.profile`: the watched columns, and where their values become far out."""
    mean, spread, floor = (np.array(profile[key], float) for key in ("mean", "spread", "floor"))
    state = {
        "columns": np.array(profile["columns"], int),
        "mean": mean,
        "spread": spread,
        "lowest": np.maximum(mean - FAR * spread, np.where(floor > 0, floor, -np.inf)),
        "highest": mean + FAR * spread,
    }
    return {name: array[spread > 0] for name, array in state.items()}


def least_size(watched: Mapping[str, np.ndarray], values: np.ndarray) -> float:
    """The mean size, as `Scale` measures it, below which a row is not like these."""
    x = np.ma.masked_invalid(values[:, watched["columns"]])
    usual = np.abs(watched["mean"]) + watched["spread"]
    if len(usual) < MANY_WATCHED:
        return 0.0
    sizes = (np.abs(x).sum(axis=1) / (~np.ma.getmaskarray(x) @ usual)).compressed()
    return round(float(np.quantile(sizes, 1 - USUAL)) / MARGIN, 2)


def scale(
    modality: str,
    watched: Mapping[str, np.ndarray],
    fix: str,
    least: float = 0,
    most_shift: float = np.inf,
    decisive: Sequence[tuple[int, str]] = (),
) -> Scale | None:
    """The check of scale. `decisive` gives places among the watched columns, and their names."""
    if not len(watched["columns"]):
        return None
    reasons = [
        f"Its {modality} values are on another scale than the training data: logged against "
        f"unlogged, or in other units. {fix}",
        *(
            f"Its {name} is far outside the training range, where the mean was "
            f"{watched['mean'][place]:.3g}. Check the value and its unit."
            for place, name in decisive
        ),
    ]
    limits = {"least_size": np.array([least], float), "most_shift": np.array([most_shift], float)}
    places = np.array([place for place, _ in decisive], int)
    return Scale.holding({**watched, **limits, "decisive": places}, reasons=reasons)


def levels(modality: str, agreement: np.ndarray) -> Limits:
    """The check that a row's genes are in their usual order, from the training rows' agreement."""
    reason = (
        f"Its {modality} profile is unlike any in training: the genes are not in their usual order "
        f"of level, as with z-scores and log ratios. Give counts, TPM or intensities. {ALIGN}"
    )
    usual = float(np.nanmedian(agreement[:, 0]))
    lowest = [round(share * usual, 2) for share in (LEAST_AGREEMENT, LEAST_IF_CENTRED)]
    return _limits(lowest, [np.inf] * 2, [reason] * 2)


def profile(modality: str, misfit: np.ndarray, columns: int, patients: int) -> Limits:
    """The check that a row's columns vary together as usual, from the training rows' misfit."""
    reason = (
        f"Its {modality} profile is unlike any in training. It may be on another scale, or another "
        f"kind of sample. {PREPARE} {ALIGN}"
    )
    by_chance = stats.f.isf(RARE, columns, max(patients - 1, 1))
    highest = max(LEAST_MISFIT, by_chance, MARGIN * float(np.nanquantile(misfit, USUAL)))
    return _limits([-np.inf], [round(highest, 1)], [reason])


def categories(names: Sequence[str], known: Mapping[int, list[str]]) -> Limits | None:
    """The check that each text column in `known` is empty or one of its categories."""
    if not known:
        return None
    reasons = [
        f"Its {name} is not a category that the model knows. Write one of: "
        f"{', '.join(known[column])}."
        if column in known
        else ""
        for column, name in enumerate(names)
    ]
    return _limits([0] * len(names), [0 if reason else 1 for reason in reasons], reasons)


def _limits(lowest: Sequence[float], highest: Sequence[float], reasons: list[str]) -> Limits:
    state = {"lowest": np.array(lowest, float), "highest": np.array(highest, float)}
    return Limits.holding(state, reasons=reasons)
