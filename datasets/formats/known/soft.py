"""GEO's SOFT files: a curated data set (GDS), or a series' family file (GSE)."""

from collections.abc import Iterator
from dataclasses import replace

from oncozoo.datasets.errors import InputError
from oncozoo.datasets.formats.grid import Grid
from oncozoo.datasets.formats.known import geo
from oncozoo.datasets.formats.sample_tables import SampleMatrix, read_sample_table
from oncozoo.datasets.opening.text import Text
from oncozoo.datasets.words import counted, listed

_PATIENT = "individual"  # one of the fixed types of a data set's subsets


def is_soft(first_line: str) -> bool:
    return first_line.upper().startswith(
        ("^DATABASE", "^DATASET", "^SERIES", "^PLATFORM", "^SAMPLE")
    )


def _attributes(text: Text) -> Iterator[tuple[str, str]]:
    """Each "label = value" line. A table's rows are passed over unless the caller reads them."""
    for line in text:
        label, _, value = line.partition("=")
        yield label.strip(), value.strip()
        if label.strip().lower().endswith("_table_begin"):
            while text.chunk(stop="!"):
                pass


def read_soft(text: Text, named: frozenset[str], with_values: bool, platform: str) -> Grid:
    """A SOFT file or, without values, only what it says about its samples."""
    if any(line.upper().startswith("^DATASET") for line in text.head()):
        return _read_data_set(text, named, with_values)
    return _read_family(text, named, with_values, platform)


def _read_data_set(text: Text, named: frozenset[str], with_values: bool) -> Grid:
    """Each ^SUBSET block gives some samples one value of one field."""
    subsets: list[dict[str, str]] = []
    titles: dict[str, str] = {}
    for label, value in _attributes(text):
        if label.upper() == "^SUBSET":
            subsets.append({})
        elif label.startswith("!subset_") and subsets:
            subsets[-1][label.removeprefix("!subset_")] = value
        elif label.startswith("#GSM"):  # "#GSM1 = Value for GSM1: TITLE; src: SOURCE"
            titles[label[1:]] = value.partition(": ")[2].partition("; src:")[0]
        elif label.lower() == "!dataset_table_begin":
            break
    else:
        raise InputError(f"{text.name} has no !dataset_table_begin line. Fetch it again.")
    header = "".join(text.head()[:1]).split()
    place = {title: i for i, title in enumerate(t for t in header if t.startswith("GSM"))}
    descriptions = geo.Descriptions()
    for accession, i in place.items():
        descriptions.add(i, geo.ACCESSION, accession)
        if accession in titles:
            descriptions.add(i, "title", titles[accession])
    for subset in subsets:
        for accession in map(str.strip, subset.get("sample_id", "").split(",")):
            if accession in place and "type" in subset:
                descriptions.add(place[accession], subset["type"], subset.get("description", ""))
    if not place:
        raise geo.no_values(text.name)
    fields = descriptions.fields(len(place))
    if with_values:
        grid = geo.read_described_table(text, fields, named, "!dataset_table_end", "data set")
    else:
        grid = geo.description_grid(fields, text.name, named)
    if _PATIENT in fields:
        grid.stated = replace(grid.stated, patient=_PATIENT)
    return grid


def _read_family(text: Text, named: frozenset[str], with_values: bool, platform: str) -> Grid:
    """Each ^SAMPLE block describes one sample, and holds a table with its VALUE for each probe."""
    descriptions, matrix = geo.Descriptions(), SampleMatrix(text.name)
    platforms: dict[int, str] = {}
    measured: list[int] = []
    sample, accession, is_in_table = -1, "", False
    for label, value in _attributes(text):
        if label.upper() == "^SAMPLE":
            sample, accession = sample + 1, value
            descriptions.add(sample, geo.ACCESSION, accession)
        elif label == "!Sample_platform_id":
            platforms[sample] = value
        elif label.lower() in ("!sample_table_begin", "!sample_table_end"):
            is_in_table = label.lower().endswith("begin")
            # Samples of a second platform are not read, since that ends in a question.
            wanted = platform.upper() or next(iter(platforms.values()), "")
            if is_in_table and with_values and platforms.get(sample, "") == wanted:
                table = Text(iter(lambda: text.chunk(stop="!"), ""), f"{text.name}, {accession}")
                matrix.add(accession, read_sample_table(table, "\t"))
                measured.append(sample)
        elif label != "!Sample_geo_accession" and sample >= 0:
            descriptions.add_attribute(sample, label, value)
    if is_in_table or sample < 0:
        raise InputError(f"{text.name} lacks its samples or stops within one. Fetch it again.")
    fields = descriptions.fields(sample + 1)
    if not with_values:
        return geo.description_grid(fields, text.name, named)
    choices = sorted(set(platforms.values()))
    if platform.upper() not in choices and (platform or len(choices) > 1):
        raise InputError(
            f"Say which platform of {text.name} to read, as FILE:PLATFORM, with one of: "
            f"{listed(choices)}."
        )
    if not measured:
        raise geo.no_values(text.name)
    del fields[geo.ACCESSION]
    fields = {field: [values[i] for i in measured] for field, values in fields.items()}
    grid = geo.stamp_matrix(matrix.grid(fields), fields, "family file")
    if others := sample + 1 - len(measured):
        grid.notes.append(f"skipped {counted(others, 'sample')} of other platforms or no values")
    return grid
