"""The manual's links lead somewhere, and its examples run."""

import io
import json
import re
import shlex
import sys
import urllib.request
from pathlib import Path

import bare
import numpy as np
import pandas as pd
import pytest
from image_tools import tissue, write, write_slide
from sklearn.datasets import load_breast_cancer

from oncozoo import cli

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"```(sh|python)\n(.*?)```", re.DOTALL)
# CI itself runs the first two. The others need TF Serving's server.
NOT_RUN = ("make", "pip", "docker", "curl")
DOWNLOADS = {
    "GSE14520-GPL571_series_matrix.txt": "geo/GSE14520-GPL571_series_matrix.txt",
    "miRNA_HiSeq_gene.gz": "xena/miRNA_HiSeq_gene.gz",
    "KIRC_clinicalMatrix.gz": "xena/KIRC_clinicalMatrix.gz",
}


def text(page):
    return page.read_text(encoding="utf-8")


def anchors(page):
    titles = re.findall(r"^#+ (.*)", EXAMPLE.sub("", text(page)), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", EXAMPLE.sub("", text(page))):
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), (path, anchor)


def write_the_users_files():
    rng, ids = np.random.default_rng(0), pd.Index([f"s{i}" for i in range(30)], name="sample")
    y = np.arange(30) % 2
    labels = np.array(["low", "high"])[y]

    def table():
        return pd.DataFrame(rng.normal(8, 1, (30, 8)) + y[:, None], ids).add_prefix("g")

    for name in ("rna", "cnv", "new_patients"):
        table().to_csv(f"{name}.csv")
    table().assign(status=labels).to_csv("genes.csv")
    patients = [f"p{i % 20}" for i in range(30)]
    pd.DataFrame({"grade": labels, "patient": patients}, ids).to_csv("labels.csv")
    for i, name in enumerate(ids):
        for folder in ("images", f"tiles/{labels[i]}"):
            write(Path(folder, f"{name}.png"), tissue(seed=i, grain=4 + 4 * y[i]))
    write_slide(Path("biopsy.svs"), tissue(256, 256, seed=30))  # any other tissue is withheld
    masses = load_breast_cancer(as_frame=True)
    diagnosis = masses.target_names[masses.target]
    # New patients, each a blend of three with the same diagnosis.
    blends = masses.data.groupby(diagnosis).rolling(3).mean().dropna().droplevel(1)
    blends.rename_axis("diagnosis").reset_index()[::8].to_csv("my_patients.csv", index=False)


def served(url, body):
    """Stands in for the server that the page has just started on this export."""
    version = Path("models/wdbc/1")
    found = bare.run_in_session(version, bare.feed_of_rest(version, body))["probabilities"]
    return io.StringIO(json.dumps({"outputs": {"probabilities": found.tolist()}}))


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [p for p in PAGES if EXAMPLE.search(text(p))], ids=lambda p: p.name
)
def test_the_examples_run(page, tmp_path, monkeypatch, capsys, request):
    """In order, in one folder. Searches get two trials and two folds."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(urllib.request, "urlopen", served)
    write_the_users_files()
    for name, place in DOWNLOADS.items():
        if name in text(page):
            Path(name).symlink_to(request.getfixturevalue("shared") / "formats" / place)
    if '"gbsg"' in text(page):
        request.getfixturevalue("shared")
    names = {}
    for language, code in EXAMPLE.findall(text(page)):
        if language == "python":
            exec(code, names)
            assert capsys.readouterr().out
            continue
        for line in code.replace("\\\n", "").splitlines():
            if (words := shlex.split(line, comments=True)) and words[0] not in NOT_RUN:
                assert words[0] == "oncozoo"
                quick = ["--folds=2"] + ["--trials=2"] * ("--start" not in words)
                monkeypatch.setattr(sys, "argv", words + quick * (words[1] in ("fit", "compare")))
                with pytest.raises(SystemExit) as ended:
                    cli.main()
                out, err = capsys.readouterr()
                assert ended.value.code == 0 and out, (line, err)
