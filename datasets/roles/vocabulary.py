"""What the words of a column's title say about it, where its values cannot."""

import re
from collections.abc import Sequence

import numpy as np

from oncozoo.datasets import names

# Titles are matched as phrases, which `names.phrases` makes of them.
_ENDPOINT = "os|dss|dfs|dfi|pfs|pfi|rfs|rfi|dmfs|dmfi|drfs|lrfs|idfs|bcss|css|mfs|ttp|ttd|dod|fu"
_ENDPOINT_OR_GENE = "efs|ttr|ttf|bcr"
_UNIT = "months?|mos?|mths?|days?|years?|yrs?|weeks?|wks?"
_MEASURE = rf"{_UNIT}|time|status|stat|event|ind|flag|unit|cens[a-z]*|date"
_OUTCOME_WORD = (
    r"[a-z]*surv(iv(al|ed|or|e)[a-z]*|time|stat[a-z]*|months|days)?|vital(status)?|[a-z]*deaths?[a-z]*|(is)?dead"
    r"|died|die|(is)?deceased|(is)?alive|living|mortality|exitus|expired|fatal|lethal"
    r"|follow_?(up|ed)[a-z]*|f_?up|fu(time|stat[a-z]*)|cens(or[a-z]*)?|[a-z]*recur[a-z]*"
    r"|[a-z]*relaps[a-z]*|progress[a-z]*|outcomes?|endpoint|events?|respon(se|ders?)|recist|remission"
    r"|last_?(contact|known|seen|visit|alive|communication|news|observ[a-z]*|status)"
    r"|(disease|metastasis|cancer|tumou?r)_?free|time_?to[a-z]*|tte|new_(tumou?r|neoplasm)"
    r"|(tumou?r|cancer|patient|life)_status|clinical_benefit|treatment_success"
    r"|additional_(surgery|pharmaceutical|radiation)"
)
_OUTCOME = (
    rf"(.*_)?({_OUTCOME_WORD})\d*(_.*)?"
    rf"|([te]_)?({_ENDPOINT})|({_MEASURE})_({_ENDPOINT}|{_ENDPOINT_OR_GENE})"
    rf"|(.*_)?({_ENDPOINT}|{_ENDPOINT_OR_GENE})_?(\d+_?({_UNIT}|[ymd])|{_MEASURE})(_.*)?"
    rf"|({_ENDPOINT})_[ymd]|(o_s|[pdr]f_s)({_MEASURE})"  # OSmonths splits before its S
    rf"|[a-z]{{0,4}}_?time(_.*)?|(observ[a-z]*|study|total)_(time|{_UNIT})(_.*)?"
    rf"|((t|duration|obs)_)?(months|days|weeks)|duration(_({_UNIT}))?|status"
    rf"|(.*_)?({_UNIT})_?(to|until)[a-z_]*"
)
# Time to anything is follow-up, unless it runs back to what came before the sample.
_BASELINE_TIME = rf"(.*_)?({_UNIT})_to(_(birth|initial|diagnosis|dx|collection).*)?"
# Words that only qualify an outcome. A title with two others may name a set of genes.
_QUALIFIER = re.compile(
    rf"{_OUTCOME_WORD}|{_ENDPOINT}|{_MEASURE}|\d+|[a-z]|to|of|at|in|is|or|any|from|by|last|new|free"
    r"|overall|disease|specific|distant|local|metastasis|cancer|tumou?r|first|cause|age|contact"
    r"|known|seen|follow|up|initial|after|treatment|therapy|primary|best|patient|since|diagnosis"
)
_BOOKKEEPING = (
    r"form_completion_date|(created|updated)_datetime|informed_consent_verified|days_to_collection"
    r"|tissue_source_site(_code)?|vial_number|train|split|fold"
)
_STAGING = r"(.*_)?(stage|tnm)(_.*)?|(.*_)?(pathologic|clinical|path|clin|ajcc)_[tnm]|[pc]_?[tnm]"
_PATIENT = re.compile(
    r"([a-z]+_)?(patient|pat|pt|subject|subj|usubj|participant|individual|donor|person|case|slide"
    r"|specimen|block|animal|mouse|family)_?(id|identifier|barcode|number|num|nr|no|code|key|name)?"
)
_MEASUREMENT = re.compile(
    rf"(.*_)?(age|size|weight|height|bmi|count|counts|score|dose|nodes|{_UNIT}|mm|cm|kg)(_.*)?"
)
_ALTERATION = re.compile(
    r"(.*_)?(mut[a-z]*|amp[a-z]*|(co)?del[a-z]*|fusion|methyl[a-z]*|loss)(_.*)?"
)
_GENE_SYMBOL = re.compile(r"([A-Z]{3,6}|[A-Za-z]{2,7}\d[A-Za-z\d-]{0,4})([_ .]status)?")
_FEWEST_GENES = 100  # in a table that could hold a gene named like an endpoint
_FILLER = {"status", "type", "class", "group", "label", "score", "of", "at", "is", "to"}


def _joined(title: str) -> str:
    return names.phrases([title])[0]


def outcomes(phrases: Sequence[str], is_score: np.ndarray) -> list[int]:
    """The positions of titles that name something learned after the sample was taken.

    `is_score` marks columns that stand among molecular measurements like themselves. There, EFS is
    a gene and REACTOME_PROGRAMMED_CELL_DEATH a set of genes.
    """
    chosen = []
    for j in np.flatnonzero(names.matches(phrases, _OUTCOME)).tolist():
        words = phrases[j].split("_")
        if re.fullmatch(_BASELINE_TIME, phrases[j]) and not re.search(_OUTCOME_WORD, phrases[j]):
            continue
        other_words = sum(not _QUALIFIER.fullmatch(word) for word in words)
        if not is_score[j] or other_words < 2 or any(re.fullmatch(_UNIT, word) for word in words):
            chosen.append(j)
    # Beside EFS_time, EFS is its status. So it is in a small table that has other outcomes.
    timed = {phrases[j].partition("_")[0] for j in chosen}
    endpoints = np.flatnonzero(names.matches(phrases, _ENDPOINT_OR_GENE)).tolist()
    is_clinical = bool(chosen) and len(phrases) < _FEWEST_GENES
    return chosen + [
        j for j in endpoints if phrases[j] in timed or (is_clinical and not is_score[j])
    ]


def bookkeeping(phrases: Sequence[str]) -> np.ndarray:
    return names.matches(phrases, _BOOKKEEPING)


def staging(phrases: Sequence[str]) -> np.ndarray:
    return names.matches(phrases, _STAGING)


def namesakes(phrases: Sequence[str], label: str) -> list[int]:
    """The positions of titles that share a word with the label's."""
    if not (words := [re.escape(word) for word in names.words(label) if word not in _FILLER]):
        return []
    pattern = rf"(.*_)?({'|'.join(words)})(_.*)?"
    return np.flatnonzero(names.matches(phrases, pattern)).tolist()


def names_patient(title: str) -> bool:
    """Whether a title names patients, or something that belongs to one, such as a slide."""
    return bool(_PATIENT.fullmatch(_joined(title)))


def names_measurement(title: str) -> bool:
    return bool(_MEASUREMENT.fullmatch(_joined(title)))


def names_gene(title: str) -> bool:
    """Whether a title has the form of a gene's symbol, or names a change in a gene."""
    return bool(_GENE_SYMBOL.fullmatch(title) or _ALTERATION.fullmatch(_joined(title)))
