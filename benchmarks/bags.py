"""`auto` on bags of region features, beside a ridge model and an attention network in PyTorch.

    python benchmarks/bags.py classes STUDIES --torch PYTHON --work FOLDER [--only TASK ...]
    python benchmarks/bags.py survival STUDIES [--only TASK ...]

STUDIES holds `bags/` and `tcga_multiomics/`. PYTHON has torch, and FOLDER keeps its results.
"""

import argparse
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import markdown
from sklearn.metrics import roc_auc_score

from oncozoo import statistics
from oncozoo.datasets import Cohort, read
from oncozoo.evaluation.baselines import linear_baseline
from oncozoo.evaluation.nested import INNER_FOLDS, Study, outer_folds
from oncozoo.evaluation.settings import Settings
from oncozoo.learning.inference import outputs
from oncozoo.learning.rows import Rows
from oncozoo.models.auto.entry import Auto

TASKS = {
    "musk1": ("musk1", "label"),
    "ucsb": ("ucsb_breast", "label"),
    "glioma": ("tcga_glioma", "tumour_type"),
    "lobular": ("tcga_breast", "lobular"),
    "er": ("tcga_breast", "er"),
    "lung": ("tcga_lung", "tumour_type"),
}
OMICS = {"glioma": ["gbmlgg"], "lung": ["luad", "lusc"]}
SETTINGS = Settings("auto")


def held_out(rows: Rows, folds: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray, float]:
    """Each sample's prediction by `auto` and by the ridge model, and the CPU seconds of `auto`."""
    auto, ridge, seconds = [], [], 0.0
    for samples in folds:
        training, test = rows.take(~np.isin(rows.samples, samples)), rows.take(samples)
        start = time.process_time()
        with tempfile.TemporaryDirectory() as folder:
            learned = Study(Auto(), rows, SETTINGS).learn(training, Path(folder))
        auto.append(outputs(learned.head, test)[learned.outcome.output])
        seconds += time.process_time() - start
        ridge.append(linear_baseline(training.for_training().refolded(INNER_FOLDS, 0), test))
    order = np.argsort(np.concatenate(folds))
    return np.concatenate(auto)[order], np.concatenate(ridge)[order], seconds


def read_task(studies: Path, task: str) -> Cohort:
    folder, label = studies / "bags" / TASKS[task][0], TASKS[task][1]
    data = {"slide": folder / "regions.tsv.gz"}
    return read(data, labels=folder / "clinical.tsv", label=label, bags="slide")


def attention(cohort: Cohort, folds: list[np.ndarray], torch: Path, result: Path) -> dict:
    """The peer's `probabilities` and `seconds` on the same folds."""
    if not result.exists():
        bags, fold = cohort.modalities["slide"], np.zeros(len(cohort), int)
        for number, samples in enumerate(folds):
            fold[samples] = number
        tiles = np.concatenate([block for (slide,) in bags.slides for block in slide.blocks()])
        with tempfile.NamedTemporaryFile(suffix=".npz") as task:
            np.savez(task.name, tiles=tiles, sizes=bags.sizes, labels=cohort.labels, fold=fold)
            script = Path(__file__).with_name("bags_attention.py")
            subprocess.run([torch, script, task.name, result], check=True)
    return dict(np.load(result))


def classes(arguments: argparse.Namespace) -> Iterator[list]:
    arguments.work.mkdir(parents=True, exist_ok=True)
    figures = []
    for task in arguments.only or TASKS:
        cohort = read_task(arguments.studies, task)
        folds = outer_folds(cohort, SETTINGS)
        peer = attention(cohort, folds, arguments.torch, arguments.work / f"{task}.npz")
        auto, ridge, seconds = held_out(Rows.of(cohort), folds)
        scores = ridge[:, 1], peer["probabilities"], auto[:, 1]
        aucs = [roc_auc_score(cohort.labels, each) for each in scores]
        figures.append([*aucs, float(peer["seconds"]), seconds])
        yield [task, *figures[-1]]
    yield ["mean", *np.mean(figures, axis=0)]


def survival(arguments: argparse.Namespace) -> Iterator[list]:
    """On the patients who have all three, and on one set of folds."""
    for task in arguments.only or OMICS:
        folder = arguments.studies / "bags" / TASKS[task][0]
        omics = arguments.studies / "tcga_multiomics"
        files = [omics / name / "expression.tsv.gz" for name in OMICS[task]]
        clinical = pd.read_csv(folder / "clinical.tsv", sep="\t")
        data = {
            "slide": folder / "regions.tsv.gz",
            "rna": pd.concat([pd.read_csv(file, sep="\t") for file in files], join="inner"),
            "clinical": clinical.filter(["sample_id", "age", "sex", "stage", "grade"]),
        }
        cohort = read(data, labels=clinical, label="event", time="time_months", bags="slide")
        is_complete = np.all([each.present for each in cohort.modalities.values()], axis=0)
        cohort = cohort.take(np.flatnonzero(is_complete))
        folds, figures = outer_folds(cohort, SETTINGS), []
        for given in [*map(cohort.only, data), cohort]:
            risk = held_out(Rows.of(given), folds)[0][:, 0]
            by_fold = [
                statistics.concordance(cohort.time[f], cohort.labels[f], risk[f]).harrell
                for f in folds
            ]
            figures.append(float(np.mean(by_fold)))
        yield [task, len(cohort), *figures]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("outcome", choices=["classes", "survival"])
    parser.add_argument("studies", type=Path)
    parser.add_argument("--torch", type=Path)
    parser.add_argument("--work", type=Path)
    parser.add_argument("--only", nargs="+", choices=TASKS)
    given = parser.parse_args()
    if given.outcome == "classes":
        head = ["Task", "Ridge", "Attention", "auto", "Attention, s", "auto, s"]
        markdown("AUC, and CPU time", head, classes(given))
    else:
        head = ["Cohort", "Patients", "Slide", "Expression", "Clinical", "All three"]
        markdown("Harrell's C of auto", head, survival(given))
