"""The catalog's cohort with a measured outcome."""

import pandas as pd

from oncozoo.datasets.catalog import citations, conversions
from oncozoo.datasets.catalog.builds import table_of
from oncozoo.datasets.catalog.record import Commit, Converted, Paths, Record
from oncozoo.datasets.cohort import Cohort

_DRUG = "PD-0325901"
_TISSUES = slice("digestive_system", "bone")  # the columns between the drugs and the genes
_EXAMPLE = Commit("cran/BayesSUR", "ee7e109f54c1b28da05ae021509cb4c3721eb1c0", "originals").file(
    "data/exampleGDSC.rda", "df581a36214c5efb8978b02b6f95a50aa86f15317544b0a44da6dd329cbec536"
)


def _gdsc(paths: Paths) -> Cohort:
    lines = pd.read_csv(paths["table"], index_col="sample_id")
    genes = lines.loc[:, _TISSUES.stop :].iloc[:, 1:]
    tables = {
        "tissue": lines.loc[:, _TISSUES].idxmax(axis=1).to_frame("tissue"),
        "expression": genes.loc[:, ~genes.columns.str.endswith((".CNV", ".MUT"))],
    }
    for name, suffix in (("cnv", ".CNV"), ("mutation", ".MUT")):
        block = genes.loc[:, genes.columns.str.endswith(suffix)]
        tables[name] = block.set_axis(block.columns.str.removesuffix(suffix), axis=1)
    samples = lines.index.astype(str).to_numpy(object)
    return Cohort(
        {name: table_of(table) for name, table in tables.items()},
        samples,
        samples,
        lines[_DRUG].to_numpy(float),
        (),
        notes=(f"The outcome is the log IC50 of the MEK inhibitor {_DRUG}: low is sensitive.",),
    )


RECORDS = (
    Record(
        "gdsc_pd0325901",
        "GDSC, response to a MEK inhibitor: 499 cell lines, tissue and three gene tables",
        f"{citations.GARNETT} Prepared by {citations.BAYESSUR}",
        "Treat GDSC data as non-commercial. From the R package BayesSUR (MIT).",
        "https://www.cancerrxgene.org",
        {"table": Converted("gdsc/release5.csv.gz", conversions.gdsc_cell_lines, (_EXAMPLE,))},
        _gdsc,
    ),
)
