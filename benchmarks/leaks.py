"""Each paper's claim, our nested score, and the score with a suspected leak put back.

The leaky protocols exist only here. Nested scores that a preset already holds are read from it.
Usage: python benchmarks/leaks.py [ENTRY ...]
"""

import json
import os
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from joblib import Parallel, delayed
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.preprocessing import scale

import oncozoo
from oncozoo.datasets import CATALOG, Cohort, Table, load
from oncozoo.datasets.catalog.fetch import fetch
from oncozoo.storage.presets import PRESETS

Row = tuple[str, dict]


def stored(preset: str) -> dict:
    return json.loads((PRESETS / preset / "summary.json").read_text())["scores"]


def run(entry: str, cohort: Cohort) -> dict:
    with tempfile.TemporaryDirectory() as folder:
        return oncozoo.fit(entry, cohort, folder, verbose=False).metrics


def with_tables(cohort: Cohort, **arrays: np.ndarray) -> Cohort:
    return replace(cohort, modalities={name: Table.of(x) for name, x in arrays.items()})


def by_image(cohort: Cohort) -> Cohort:
    return replace(cohort, groups=cohort.samples)


def aifsdl_pcd() -> Iterator[Row]:
    cohort = load("prostate_singh")
    genes = cohort.modalities["table"].values
    noise = np.random.default_rng(0).normal(size=genes.shape)
    yield "nested", stored("aifsdl_pcd_prostate")
    yield "nested, on pure noise", run("aifsdl_pcd", with_tables(cohort, table=noise))
    for name, x in {"": genes, ", on pure noise": noise}.items():
        chosen = SelectKBest(k=50).fit_transform(x, cohort.labels)
        yield (
            f"50 genes chosen on all patients{name}",
            run("aifsdl_pcd", with_tables(cohort, table=chosen)),
        )


def cnn_rnn_vote() -> Iterator[Row]:
    cohort = load("metabric")
    tables = {name: table.values for name, table in cohort.modalities.items()}
    yield "nested", run("cnn_rnn_vote", cohort)
    clinical = np.loadtxt(fetch(CATALOG["metabric"].sources["clinical"]))
    leaky = with_tables(cohort, **{**tables, "clinical": clinical})
    yield "vital status among the clinical columns", run("cnn_rnn_vote", leaky)
    leaky = with_tables(cohort, **tables, label=cohort.labels[:, None])
    yield "the label as an input", run("cnn_rnn_vote", leaky)


def alo_fusion() -> Iterator[Row]:
    cohort = load("tcga_ov_stage")
    yield "nested", run("alo_fusion", cohort)
    x = np.hstack(
        [np.nan_to_num(scale(table.values.astype(float))) for table in cohort.modalities.values()]
    )
    components = PCA(405, random_state=0).fit_transform(x)
    yield (
        "scaling and PCA on all patients",
        run("alo_fusion", with_tables(cohort, genes=components)),
    )


def idl_ccdc() -> Iterator[Row]:
    yield "nested", stored("idl_ccdc_glas")
    yield "split by image", run("idl_ccdc", by_image(load("glas")))


def twin_cnn() -> Iterator[Row]:
    yield "nested, histology", stored("twin_cnn_breast")["apart"]["histology"]
    yield "split by image, histology", run("twin_cnn", by_image(load("breakhis")))


CLAIMS = {
    twin_cnn: 0.977,
    cnn_rnn_vote: 0.980,
    idl_ccdc: 0.969,
    alo_fusion: 0.9887,
    aifsdl_pcd: 0.9719,
}


def report(study) -> None:
    lines = []
    for protocol, scores in study():
        found = [scores["baselines"]["majority"]["accuracy"], scores["accuracy"], scores["auc"]]
        cells = " | ".join(f"{own['value']:.3f}" for own in found)
        lines.append(f"| `{study.__name__}` | {CLAIMS[study]:.3f} | {protocol} | {cells} |")
    print(*lines, sep="\n", flush=True)


if __name__ == "__main__":
    print(
        "| Entry | Claim | Protocol | Majority | Accuracy | AUC |\n" + "|---" * 6 + "|", flush=True
    )
    studies = [study for study in CLAIMS if study.__name__ in sys.argv[1:] or not sys.argv[1:]]
    Parallel(os.cpu_count(), batch_size=1)(delayed(report)(study) for study in studies)
