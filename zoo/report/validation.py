"""The page of a model's scores on an outside cohort."""

from oncozoo.evaluation.resampling import RESAMPLES
from oncozoo.outcomes import Outcome, Predictions
from oncozoo.report.pages import page
from oncozoo.storage.json_files import Json
from oncozoo.storage.validations import Training


def render(
    outcome: Outcome, metrics: Json, tested: Predictions | None, training: Training | None
) -> str:
    """From the content of metrics.json, and the answered samples if there are any."""
    return page(
        "validation.html",
        outcome=outcome,
        scores=metrics,
        cohort=metrics["cohort"],
        training=training,
        figures=outcome.report_values(tested) if tested else None,
        resamples=RESAMPLES,
    )
