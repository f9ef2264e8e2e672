import re
import subprocess
import sys

import numpy as np
import pytest

from oncozoo.datasets import CATALOG, InputError, load, read
from oncozoo.datasets.catalog.record import Archive, Converted, Folder


def test_every_source_but_the_image_archives_is_pinned():
    by_hand, places = set(), {}
    for record in CATALOG.values():
        for source in record.sources.values():
            if isinstance(source, Archive):
                by_hand.add(record.name)
                continue
            for pinned in source.originals if isinstance(source, Converted) else [source]:
                assert re.match(r"https://[^/]+/[^/]+/[^/]+/[0-9a-f]{40}/", pinned.url)
                assert places.setdefault(pinned.path, pinned.url) == pinned.url
                if isinstance(pinned, Folder):
                    assert re.fullmatch(r"(\S+ [0-9a-f]{64}\n)+", pinned.registry.read_text())
                else:
                    assert re.fullmatch(r"[0-9a-f]{64}", pinned.sha256)
    assert by_hand == {"glas", "mias", "mias_annotated", "mias_patches", "breakhis", "bach"}


@pytest.mark.parametrize(
    ("name", "sizes", "widths"),
    [
        ("wdbc", [357, 212], {"table": 30}),
        ("prostate_singh", [50, 52], {"table": 2135}),
        ("prostate_singh_full", [50, 52], {"table": 12600}),
        ("metabric", [1489, 491], {"clinical": 23, "expression": 400, "cnv": 200}),
        ("tcga_ov_stage", [24, 381, 80], {"expression": 321, "cnv": 24776}),
        ("tcga_ov_subtype", [135, 107, 109, 138], {"expression": 321, "cnv": 24776}),
        ("tcga_brca_survival", [136, 449], {"expression": 50, "image_features": 130}),
        ("tcga_tumour_type", [360, 314, 146, 336], {"expression": 1576}),
        ("tcga_lusc", [70, 31], {"table": 83}),
        ("tcga_brca_paired", [69, 21], {"rna": 1558, "cnv": 1333, "mutation": 21}),
    ],
)
def test_table_cohorts(shared, name, sizes, widths):
    cohort = load(name)
    assert list(np.bincount(cohort.labels)) == sizes
    assert {m: cohort.modalities[m].values.shape[1] for m in widths} == widths
    assert len(set(cohort.groups)) == len(cohort)
    assert str(shared) not in cohort.summary()
    assert (cohort.citation, cohort.terms) == (CATALOG[name].citation, CATALOG[name].terms)


def test_modalities_can_be_picked(shared):
    cohort = read([("genes", "metabric:expression"), (None, "metabric:clinical")], drop=["age"])
    assert {n: d.values.shape for n, d in cohort.modalities.items()} == {
        "genes": (1980, 400),
        "clinical": (1980, 22),
    }
    assert cohort.classes == load("metabric").classes
    with pytest.raises(InputError, match="Choose from: clinical, expression, cnv"):
        read("metabric:rna")


def test_reading_needs_no_heavy_library():
    code = (
        "import sys; from oncozoo.datasets import *; "
        "print({'tensorflow', 'tensorflow_datasets', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
