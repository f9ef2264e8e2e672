"""Statistics of censored times, in NumPy and SciPy alone.

`time` is each patient's follow-up, and `event` is true where it ended in the event. A patient who
is censored at the time of an event was still at risk of it.

`weights` has one row per resample of the cohort, and says how often each patient is in it. A
result then has one row per resample too. Without `weights` there is one row: the cohort itself.
Where a resample leaves a measure undefined, it is NaN.
"""

from oncozoo.statistics.calibration import (
    brier,
    calibration_groups,
    calibration_slope,
    integrated_brier,
)
from oncozoo.statistics.curves import Curve, at_risk, kaplan_meier, log_rank
from oncozoo.statistics.discrimination import Concordance, concordance, time_dependent_auc

__all__ = [
    "Concordance",
    "Curve",
    "at_risk",
    "brier",
    "calibration_groups",
    "calibration_slope",
    "concordance",
    "integrated_brier",
    "kaplan_meier",
    "log_rank",
    "time_dependent_auc",
]
