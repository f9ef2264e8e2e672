"""What the scores show, in words. A difference counts only if its whole interval is on one side."""

from collections.abc import Mapping

from oncozoo.evaluation.records import Sites
from oncozoo.outcomes import Outcome
from oncozoo.outcomes.scoring import CLINICAL, LINEAR, Intervals, in_sentence, side, span

COMPARED = {1: "better than", 0: "no better than", -1: "worse than"}


def verdict(
    outcome: Outcome,
    measures: Intervals,
    baselines: Mapping[str, Intervals],
    leads: Mapping[str, Intervals],
) -> str:
    """The model against chance, and then against each fitted baseline that there is."""
    null, deciding = outcome.null_name, outcome.deciding
    sentences = [outcome.against_chance(measures, baselines[null], leads[null])]
    if measures[deciding]["value"] is None:
        return sentences[0]
    if LINEAR in leads:
        compared = COMPARED[side(leads[LINEAR][deciding])]
        sentences.append(f"By {title(outcome)} it is {compared} a tuned {outcome.linear_model}.")
    if CLINICAL in leads:
        sentences.append(on_clinical(outcome, baselines, leads[CLINICAL]))
    return " ".join(sentences)


def title(outcome: Outcome) -> str:
    return in_sentence(outcome.titles[outcome.deciding])


def on_clinical(outcome: Outcome, baselines: Mapping[str, Intervals], lead: Intervals) -> str:
    """Whether the omics or images add anything to the clinical columns."""
    gain = lead[outcome.deciding]
    linear, clinical = (baselines[name][outcome.deciding]["value"] for name in (LINEAR, CLINICAL))
    change = f"{title(outcome)} changes by {span(gain)}"
    if side(gain) < 0:
        return f"The clinical columns do better alone: with the other features, {change}."
    if side(gain) == 0:
        return f"The other features add nothing clear to the clinical columns: {change}."
    if (linear or 0) > (clinical or 0):
        return f"The other features add to the clinical columns: {change}."
    return (
        f"It beats a {outcome.linear_model} of the clinical columns, but the other features do not "
        "improve that model, so the lead may come from a better use of the clinical columns."
    )


def on_sites(outcome: Outcome, sites: Sites, linear: Intervals) -> list[str]:
    """What there is to say of the sites. `linear` are the linear baseline's usual measures."""
    name, deciding, sentences = title(outcome), outcome.deciding, []
    if sites.predicts_outcome:
        doubt = "" if sites.held_out else ", so the model may be recognising sites"
        alone = span(sites.measures[deciding])
        sentences.append(f"The site alone predicts the outcome, with {name} {alone}{doubt}.")
    if sites.held_out:
        sentences.append("Each site was scored by a model that had seen none of its patients.")
    if sites.linear_held_out is not None:
        sentences.append(
            f"With whole sites held out, the linear baseline's {name} is "
            f"{span(sites.linear_held_out[deciding])}, against {span(linear[deciding])} with sites "
            "mixed. Use --site to score the model itself that way."
        )
    return sentences
