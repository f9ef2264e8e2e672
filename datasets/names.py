"""What a column's name says about it. Patterns apply to `keys`, and never to a gene symbol."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_ID = r"_?(id|ids|identifier|barcode|number|no|code|name|submitter_id)"
SAMPLE = (
    rf"(bcr_|tumou?r_)?(sample|specimen|aliquot)s?({_ID})?|geo_accession|barcode"
    rf"|(image|img|file)(_?(path|file)|{_ID})?"
)
PATIENT = (
    rf"(bcr_|cases_)?(patient|case|subject|participant|individual|donor|person){_ID}"
    r"|patient|case|subject|participant|individual|donor|(pat|pt)_?id|pid|mrn|usubjid|submitter_id"
)
ROW_NUMBER = r"|unnamed_\d+|index|row|row_?names?"
ANY_ID = r"id|name|identifier|accession"
IDENTIFIER = (
    rf"{SAMPLE}|{PATIENT}|{ROW_NUMBER}|{ANY_ID}|.*_(id|identifier|barcode|file_name)|.*uuid"
    r"|genomic_id_.*|integration|slide|(first|last|full|sur)_?name"
)
FEATURE_AXIS = (
    r"(hugo_|hgnc_|entrez_|ensembl_)?(gene|probe|probe_?set|feature|symbol|transcript|protein"
    r"|mirna|cpg|ensembl|entrez)s?(_?(id|name|symbol)s?)?|id_ref|composite_element_ref|attrib_name"
)
ANNOTATION = (
    rf"{FEATURE_AXIS}|(gene_)?(description|title|type|biotype)|name|cytoband|locus_id"
    r"|chr|chrom|chromosome|start|end|strand|length"
)

_ENDPOINT = r"os|dss|dfs|dfi|pfs|pfi|rfs|dmfs|drfs|bcss|ttp"
_MEASURE = r"months?|mos?|days?|years?|yrs?|time|status|event|ind|unit|cens[a-z]*"
_WORDS = (
    r"surv|survival|survived|vital|death|dead|died|deceased|alive|follow_?up|last_contact"
    r"|last_known|censor(ed|ship|ing)?|recur(red|rence)?|relapsed?|progress(ed|ion)"
    r"|disease_free|time_to|new_tumou?r_event|new_neoplasm|outcome|tumor_status|cancer_status"
    r"|clinical_benefit|(best|overall|treatment|disease)_response|additional_surgery"
    r"|additional_(pharmaceutical|radiation)_therapy"
)
# EFS is also a gene, so it counts only with a measure after it.
OUTCOME = (
    rf"([te]_)?({_ENDPOINT})|({_ENDPOINT}|efs|fu)_?({_MEASURE})(_.*)?|({_MEASURE})_({_ENDPOINT})"
    rf"|(.*_)?({_WORDS})(_.*)?|(overall)?(surv|survival|vital)({_MEASURE})?|daysto(death|last.*)"
    r"|time|status|event|cens|fustat|response|recist"
)
BOOKKEEPING = (
    r"form_completion_date|(created|updated)_datetime|informed_consent_verified|days_to_collection"
    r"|tissue_source_site|vial_number|train|split|fold"
)
STAGING = r"(.*_)?(stage|tnm)(_.*)?|(.*_)?(pathologic|clinical|path|clin|ajcc)_[tnm]|[pc][tnm]"


def keys(names: Iterable[str]) -> list[str]:
    """Names without their letter case and punctuation: "Overall Survival (Months)" is
    "overall_survival_months", and R's "X1007_s_at" is "1007_s_at"."""
    text = pc.utf8_normalize(pa.array(list(names), pa.string()), "NFKC")
    text = pc.replace_substring_regex(text, r"^X(\d)", r"\1")
    text = pc.replace_substring_regex(pc.utf8_lower(text), r"[\s._\-/:,;()\[\]|#'\x{2019}]+", "_")
    return pc.utf8_trim(text, "_").to_pylist()


def key(name: str) -> str:
    return keys([name])[0]


def matches(texts: Iterable[str], pattern: str) -> np.ndarray:
    """Which texts fit the pattern from end to end."""
    found = pc.match_substring_regex(pa.array(list(texts), pa.string()), f"^({pattern})$")
    return found.to_numpy(zero_copy_only=False)


def unique(names: Iterable[str]) -> list[str]:
    """Repeats get ".1", ".2" and so on, as in R and pandas."""
    names = list(names)
    taken, last = set(names), {}
    for i, name in enumerate(names):
        if name not in last:
            last[name] = 0
            continue
        while names[i] in taken:
            last[name] += 1
            names[i] = f"{name}.{last[name]}"
        taken.add(names[i])
    return names
