"""Names of columns and samples, in forms that can be compared. Patterns apply to `keys`."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_ID = r"_?(id|ids|identifier|barcode|number|num|nr|no|code|name|submitter_id)"
SAMPLE = (
    rf"(bcr_|tumou?r_)?(sample|specimen|aliquot)s?({_ID})?|geo_accession|barcode"
    rf"|(image|img|file)(_?(path|file)|{_ID})?"
)
PATIENT = (
    rf"(bcr_|cases_)?(patient|case|subject|participant|individual|donor|person)({_ID})?"
    rf"|(pat|pt|subj|usubj){_ID}|pid|mrn|submitter_id"
)
ROW_NUMBER = r"|unnamed_\d+|index|row|row_?names?"
ANY_ID = r"id|name|identifier|accession"
IDENTIFIER = (
    rf"{SAMPLE}|{PATIENT}|{ROW_NUMBER}|{ANY_ID}|.*_(id|identifier|barcode|file_name)|.*uuid"
    r"|slide|(first|last|full|sur)_?name"
)
FEATURE_AXIS = (
    r"(hugo_|hgnc_|entrez_|ensembl_)?(gene|probe|probe_?set|feature|symbol|transcript|protein"
    r"|mirna|cpg|ensembl|entrez)s?(_?(id|name|symbol)s?)?|id_ref|composite_element_ref|attrib_name"
)
ANNOTATION = (
    rf"{FEATURE_AXIS}|(gene_)?(description|title|type|biotype)|name|cytoband|locus_id"
    r"|chr|chrom|chromosome|start|end|strand|length"
)


def keys(names: Iterable[str]) -> list[str]:
    """Names without their letter case and punctuation: "Overall Survival (Months)" is
    "overall_survival_months", and R's "X1007_s_at" is "1007_s_at"."""
    return _keys(pa.array(list(names), pa.string())).to_pylist()


def _keys(text: pa.Array) -> pa.Array:
    text = pc.replace_substring_regex(pc.utf8_normalize(text, "NFKC"), r"^X(\d)", r"\1")
    text = pc.replace_substring_regex(pc.utf8_lower(text), r"[\s._\-/:,;()\[\]|#'\x{2019}]+", "_")
    return pc.utf8_trim(text, "_")


def key(name: str) -> str:
    return keys([name])[0]


def id_keys(ids: Iterable[str]) -> list[str]:
    """IDs as `keys` gives them, with letters and digits set apart: "S001" and "s 001" are one."""
    # A column of whole numbers with a gap is saved as 7.0.
    text = pc.replace_substring_regex(pa.array(list(ids), pa.string()), r"^(\d+)\.0$", r"\1")
    text = pc.replace_substring_regex(_keys(text), r"([a-z])(\d)", r"\1_\2")
    return pc.replace_substring_regex(text, r"(\d)([a-z])", r"\1_\2").to_pylist()


def phrases(names: Iterable[str]) -> list[str]:
    """Names as their words joined by "_": "TimeToRecurrence" has three, and the gene "OS9" one."""
    text = pa.array(list(names), pa.string())
    for word_start in (r"([a-z])([A-Z])", r"([A-Z\d])([A-Z][a-z]{2})"):
        text = pc.replace_substring_regex(text, word_start, r"\1_\2")
    text = pc.replace_substring_regex(pc.utf8_lower(text), r"[[:punct:][:space:]]+", "_")
    return pc.utf8_trim(text, "_").to_pylist()


def words(name: str) -> list[str]:
    return [word for word in phrases([name])[0].split("_") if word]


def strings(items: object) -> np.ndarray:
    """An array of Python strings, which unlike NumPy's own have no fixed length."""
    return np.array(items, object)


def matches(texts: Iterable[str], pattern: str) -> np.ndarray:
    """Which texts fit the pattern from end to end."""
    fitting = pc.match_substring_regex(pa.array(list(texts), pa.string()), f"^({pattern})$")
    return fitting.to_numpy(zero_copy_only=False)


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
