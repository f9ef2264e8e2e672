"""Genes match by any name, studies pool on the genes that they share, and sites are known."""

import numpy as np
import pandas as pd
import pytest

from oncozoo.datasets import InputError, read, read_inputs
from oncozoo.datasets.genes import approved_symbols, read_platform

GENES = ["TP53", "ERBB2", "SEPTIN2", "MARCHF1", "KMT2D"]
OTHER_NAMES = {
    "older": ["p53", "HER2", "SEPT2", "MARCH1", "MLL4 /// KMT2D"],
    "excel": ["tp53", "Erbb2", "2-Sep", "Mar-01", "kmt2d"],
    "dates": ["TP53", "ERBB2", "2024-09-02 00:00:00", "1-Mar", "KMT2D"],
    "entrez": ["7157", "2064", "4735", "55016", "8085"],
    "both": ["TP53|7157", "ERBB2 (2064)", "SEPT2|4735", "X55016", "HGNC:7133"],
    "ensembl": [
        f"ENSG00000{n}" for n in ("141510.17", "141736", "168385.2", "145416", "167548.18")
    ],
}
PLATFORM = """^Annotation
!Annotation_platform = GPL0
#ID = Probe
!platform_table_begin
ID\tGene title\tGene symbol\tGI
1_at\ttumor protein "p53\tTP53\t1
2_at\tsecond probe\tTP53///WRAP53\t2
3_s_at\treceptor\tERBB2\t3
4_at\tcontrol\t\t9
!platform_table_end
"""


def study(genes, count=20, seed=0, prefix="s"):
    values = np.random.default_rng(seed).normal(8, 1, (count, len(genes))).round(2)
    return pd.DataFrame(values, pd.Index([f"{prefix}{i}" for i in range(count)], name="id"), genes)


@pytest.mark.parametrize("naming", OTHER_NAMES)
@pytest.mark.parametrize("genes_in_rows", [False, True])
def test_genes_match_by_any_name(tmp_path, naming, genes_in_rows):
    table = study(OTHER_NAMES[naming])
    saved = table.iloc[:, ::-1]
    (saved.T.rename_axis("gene") if genes_in_rows else saved).to_csv(tmp_path / "new.csv")
    cohort = read_inputs(tmp_path / "new.csv", {"rna": (GENES, [])})
    np.testing.assert_array_equal(cohort.modalities["rna"].values, table.to_numpy(np.float32))
    back = read_inputs(study(GENES), {"rna": (OTHER_NAMES[naming], [])})
    np.testing.assert_array_equal(back.modalities["rna"].values, table.to_numpy(np.float32))


def test_names_that_are_not_one_genes_match_none():
    assert set(
        approved_symbols(["age", "ER", "size", "g3", "1-Mar", "1-Mar.1", "1", "2", "3", "4"])
    ) == {""}


def test_an_approved_symbol_outranks_another_genes_older_one(shared):
    table = pd.read_csv(shared / "studies/gene_ids/hgnc.tsv.gz", sep="\t", dtype=str)
    table = table.dropna(subset="entrez_id").sample(3000, random_state=0)
    assert approved_symbols(table.symbol.tolist()).tolist() == table.symbol.tolist()
    assert (approved_symbols(table.entrez_id.tolist()) == table.symbol).mean() > 0.999


def test_absent_genes_are_missing_values_only_on_request():
    expected = {"rna": (GENES, [])}
    with pytest.raises(InputError, match="missing 1 of the model's 5 features: KMT2D"):
        read_inputs(study(GENES[:4]), expected)
    cohort = read_inputs(study(GENES[:4]), expected, may_lack=True)
    assert np.isnan(cohort.modalities["rna"].values).all(axis=0).tolist() == [False] * 4 + [True]
    with pytest.raises(InputError, match="--platform"):
        read_inputs(study(["1_at", "2_at"]), expected, may_lack=True)


def test_probes_become_genes(tmp_path):
    (platform := tmp_path / "GPL0.annot").write_text(PLATFORM)
    probes = study(["1_at", "2_at", "3_s_at", "4_at"])
    genes = np.column_stack([probes.iloc[:, :2].max(axis=1), probes["3_s_at"]]).astype(np.float32)
    table = read(probes.assign(label=[0, 1] * 10), platform=platform).modalities["table"]
    assert table.features == ("TP53", "ERBB2")
    np.testing.assert_array_equal(table.values, genes)
    cohort = read_inputs(probes.T, {"rna": (["TP53", "HER2"], [])}, platform=platform)
    np.testing.assert_array_equal(cohort.modalities["rna"].values, genes)
    with pytest.raises(InputError, match="No table's features are probes"):
        read(study(GENES).assign(label=[0, 1] * 10), platform=platform)


def test_a_real_platform_and_real_counts(shared):
    platform = read_platform(shared / "studies/gene_ids/GPL96.tsv.gz")
    assert platform.symbols(["205225_at", "X216836_s_at"]).tolist() == ["ESR1", "ERBB2"]
    counts = shared / "studies/user_files/tcga_crc_counts/counts_entrez.tsv.gz"
    values = read_inputs(counts, {"rna": (["A1CF", "A1BG"], [])}).modalities["rna"].values
    assert values[:2].tolist() == [[208, 354], [238, 28]]


@pytest.mark.parametrize("modality", ["rna", None])
@pytest.mark.parametrize("second_prefix", ["t", "s"])
def test_studies_pool_on_their_shared_genes(tmp_path, modality, second_prefix):
    first, second = study(GENES), study(OTHER_NAMES["entrez"][:0:-1], 30, 1, second_prefix)
    for name, table in (("one", first), ("two", second)):
        table.assign(y=np.arange(len(table)) % 2).to_csv(tmp_path / f"{name}.csv")
    sources = [(modality, tmp_path / f"{name}.csv") for name in ("one", "two")]
    if modality is None and second_prefix == "s":  # the same IDs, so two modalities of one study
        with pytest.raises(InputError, match="--site: there is no column"):
            read(sources, label="y", site="study")
        return
    cohort = read(sources, label="y", site="study")
    (table,) = cohort.modalities.values()
    assert table.features == tuple(GENES[1:])
    expected = np.concatenate([first.iloc[:, 1:], second.iloc[:, ::-1]]).astype(np.float32)
    np.testing.assert_array_equal(table.values, expected)
    assert cohort.fold_units.tolist() == ["one"] * 20 + ["two"] * 30
    assert len(set(cohort.groups)) == 50


def test_real_studies_pool_with_their_clinical_tables(shared):
    folders = [shared / "studies/breast" / name for name in ("vdx", "nki")]
    sources = [(m, next(f.glob(f"{m}.tsv*"))) for m in ("expression", "clinical") for f in folders]
    cohort = read(sources, label="event", time="time_months", site="study")
    assert cohort.modalities["expression"].values.shape == (296, 254)
    assert cohort.sites.tolist() == ["vdx"] * 150 + ["nki"] * 146
    assert cohort.labels.sum() == 47 + 53


def test_a_site_is_known_unasked_and_held_out_on_request():
    table = study(GENES, 24).assign(y=[0, 1] * 12, Hospital=list("AABBCC") * 4)
    known = read(table, label="y")
    assert known.sites.tolist() == table.Hospital.tolist()
    assert known.fold_units.tolist() == table.index.tolist()
    held = read(table.assign(patient=["p", "q", "p", *range(21)]), label="y", site="hospital")
    assert held.fold_units.tolist() == list("AAAACC") * 4  # the patient p was seen at A and at B
    assert held.modalities["table"].text_features == ()
    barcodes = [f"TCGA-{site}{site}-{i:04}" for i, site in enumerate(table.Hospital)]
    coded = read(table.drop(columns="Hospital").set_axis(barcodes), label="y")
    assert coded.sites.tolist() == (table.Hospital * 2).tolist()


def test_one_class_is_read_on_request():
    assert read(study(GENES).assign(y="a"), label="y", one_class=True).classes == ("a",)
