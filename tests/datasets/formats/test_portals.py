"""What the GDC's, cBioPortal's and Xena's files state."""

import gzip
import shutil

import pandas as pd
import pytest
from grid_tools import CASES, NOTHING, fields, lone, matrix, texts

from oncozoo.datasets import InputError
from oncozoo.datasets.formats.files import holds_tables, read_labels_table, read_tables

STAR = CASES / "gdc_star_folder"
MAF_HEADER = "Hugo_Symbol | Variant_Classification | Tumor_Sample_Barcode\n"


@pytest.mark.parametrize("as_frame", [False, True])
def test_a_case_is_its_primary_diagnosis_in_any_order(tmp_path, as_frame):
    rows = pd.read_csv(CASES / "gdc_clinical_diagnoses/clinical.tsv", sep="\t")[::-1]
    rows = rows.rename(columns={"cases.submitter_id": "Cases Submitter Id"})
    rows.to_csv(tmp_path / "clinical.tsv", sep="\t", index=False)
    grid = lone(rows.reset_index(drop=True) if as_frame else tmp_path / "clinical.tsv")
    columns, stated = texts(grid), grid.stated
    assert sorted(columns[stated.sample]) == [f"TCGA-ZZ-{9000 + i}" for i in range(12)]
    assert set(columns["diagnoses.days_to_diagnosis"]) == {"0"}
    assert set(columns["treatments.treatment_type"]) == {"Drug | Radiation"}
    assert {"treatments.treatment_type", "demographic.days_to_death"} < stated.outcomes
    assert stated.events == {"demographic.vital_status": "Dead"}
    assert stated.time_units["diagnoses.days_to_last_follow_up"] == "days"


def test_real_gdc_clinical(shared):
    path = shared / "formats/gdc_current/lihc_clinical.tsv.gz"
    rows = pd.read_csv(path, sep="\t", dtype=str)
    primary = rows[rows["diagnoses.classification_of_tumor"] == "primary"]
    grid = lone(path)
    assert len(grid.stubs) == 377
    assert set(grid.column("diagnoses.diagnosis_id")) == set(primary["diagnoses.diagnosis_id"])
    before = {"demographic.days_to_birth", "diagnoses.prior_treatment", "diagnoses.tumor_grade"}
    assert before.isdisjoint(grid.stated.outcomes | grid.stated.bookkeeping)


def test_biotab(write):
    header = "bcr_patient_uuid | bcr_patient_barcode | death_days_to | birth_days_to\n"
    codes = "CDE_ID: | CDE_ID:1 | CDE_ID:2 | CDE_ID:3\n"
    grid = lone(write("b.txt", header * 2 + codes + "u | TCGA-ZZ-0001 | 5 | -9\n"))
    assert grid.column(grid.stated.sample).tolist() == ["TCGA-ZZ-0001"]
    assert grid.stated.outcomes == {"death_days_to"}


@pytest.mark.parametrize("place", ["labels", "beside", "inside"])
def test_a_download_is_named_by_its_sample_sheet(tmp_path, place):
    download, labels = shutil.copytree(STAR / "download", tmp_path / "download"), None
    assert holds_tables(download)
    with pytest.raises(InputError, match="sample sheet"):
        lone(download)
    if place == "labels":
        labels = read_labels_table(STAR / "gdc_sample_sheet.tsv", NOTHING)
    else:
        shutil.copy(STAR / "gdc_sample_sheet.tsv", download if place == "inside" else tmp_path)
    grid = lone(download, labels=labels)
    assert matrix(grid).shape == (8, 4)
    assert matrix(grid).loc["ENSG99000000000.1", "TCGA-ZZ-9001-11A"] == pytest.approx(10.1)
    assert fields(grid)["Sample Type"] == ["Primary Tumor", "Solid Tissue Normal"] * 2
    assert fields(grid)[grid.stated.patient][0] == "TCGA-ZZ-9000"


def test_a_download_of_several_data_types(write):
    write(
        "d/1/a.maf.gz",
        gzip.compress(f"{MAF_HEADER}G | Splice_Site | x\n".replace(" | ", "\t").encode()),
    )
    write("d/2/b.maf", "#version 1\n" + MAF_HEADER)
    write("d/3/c.txt", "cg1 | 0.25\ncg2 | NA\ncg3 | 0.5\n")
    write("d/4/d.txt", "cg1 | 0.75\ncg2 | 0.5\n")
    sheet = write(
        "gdc_sample_sheet.2025-01-01.tsv",
        "File ID | File Name | Data Type | Case ID | Sample ID | Tissue Type\n"
        "1 | a.maf.gz | Masked Somatic Mutation | P, P | P-10, P-01 | Normal, Tumor\n"
        "2 | b.maf | Masked Somatic Mutation | Q, Q | Q-01, Q-10 | Tumor, Normal\n"
        "3 | c.txt | Methylation Beta Value | P | P-01 | Tumor\n"
        "4 | d.txt | Methylation Beta Value | P | P-01 | Tumor\n"
        "5 | e.txt | Methylation Beta Value | Q | Q-01 | Tumor\n",
    )
    mutations, methylation = read_tables(sheet.parent / "d", NOTHING).values()
    assert matrix(mutations).to_dict("index") == {"G": {"P-01": 1, "Q-01": 0}}
    assert matrix(methylation).fillna(-1).to_dict() == {
        "P-01": {"cg1": 0.25, "cg2": -1, "cg3": 0.5}
    }
    assert "the folder lacks 1 file of the sample sheet" in mutations.notes
    assert "skipped 1 further file of samples that have one" in mutations.notes


def test_silent_variants_do_not_count(write):
    rows = "B | Missense_Mutation | s1\nb | Nonsense_Mutation | s1\nA | Silent | s2\n"
    grid = lone(
        write("m.maf", f"#sequenced_samples: s3 s1\n{MAF_HEADER}{rows}Unknown | RNA | s1\n")
    )
    assert matrix(grid).to_dict("index") == {"B": {"s1": 1, "s2": 0, "s3": 0}}
    assert grid.unlisted_value == 0


def test_no_unusual_file_stops_a_study(write, tmp_path):
    write("data_clinical_sample.txt", "SAMPLE_ID | PATIENT_ID\na | u\nb | v\n")
    write("data_cna.txt", "Hugo_Symbol | Entrez_Gene_Id | a | b\nG | 1 | 2 | 0\n | 9 | 0 | 1\n")
    write("data_assay.txt", "ENTITY_STABLE_ID | SITE | a | b\nx | S12 | 1 | 2\n")
    write("data_mutations.txt", MAF_HEADER + "G | Missense_Mutation | a\n")
    write("case_lists/cases_sequenced.txt", "case_list_ids: a | b\n")
    unusual = {
        "data_cna_zscores.txt": "Hugo_Symbol | a | b\nG | 1 | 2\n",
        "data_ragged.txt": "Hugo_Symbol | a | b\nG | 1 | 2\nH | 1 | 2\nI | 1\n",
        "data_twice.txt": "Hugo_Symbol | a | a\nG | 1 | 2\n",
        "data_strangers.txt": "Hugo_Symbol | x | y\nG | 1 | 2\n",
        "data_infinite.txt": "Hugo_Symbol | a | b\nG | -Inf | 2\n",
        "data_words.txt": "ENTITY_STABLE_ID | NAME | a | b\n1p | 1p | Gain | Loss\n",
        "data_empty.txt": "",
        "data_cut.txt.gz": gzip.compress(b"Hugo_Symbol")[:-9],
        "data_sv.txt": "Sample_Id | Site1_Hugo_Symbol\na | G\n",
        "meta_study.txt": "name: A study\n",
    }
    for name, content in unusual.items():
        write(name, content)
    grids = read_tables(tmp_path, NOTHING)
    assert list(grids) == ["clinical", "assay", "cna", "mutations"]
    assert matrix(grids["assay"]).to_dict("index") == {"x": {"a": 1, "b": 2}}
    assert list(matrix(grids["cna"]).index) == ["G", "9"]
    assert matrix(grids["mutations"]).to_dict("index") == {"G": {"a": 1, "b": 0}}
    assert all(name in " ".join(grids["clinical"].notes) for name in unusual)


def test_an_endpoint_is_a_status_with_its_months(write):
    header = "PATIENT_ID | X_STATUS | X_MONTHS | ER_STATUS | OS_STATUS | OS_MONTHS\n"
    rows = "u | 1:Relapse | 3 | + | 1:Alive | 3\nv | 0:Free | 9 | - | 0:Dead | 9\n"
    stated = lone(write("data_clinical_patient.txt", header + rows)).stated
    assert stated.outcomes == {"X_STATUS", "X_MONTHS", "OS_STATUS", "OS_MONTHS"}
    assert stated.events == {"X_STATUS": "1:Relapse"}  # 1:Alive contradicts the specification


def test_the_web_download():
    grid = lone(CASES / "cbioportal_download_followup/clinical_data.tsv")
    assert grid.stated.outcomes == set(grid.header[4:])
    assert grid.stated.events == {"Overall Survival Status": "1:DECEASED"}
    assert grid.stated.time_units["Overall Survival (Months)"] == "months"


def test_xena_times_are_days_unless_a_column_says_otherwise(write):
    header = "sample | _PATIENT | OS | OS.time | RFS | RFS.time | RFS.unit | age\n"
    stated = lone(write("s.tsv", header + "a | u | 1 | 30 | 0 | 1 | Months | 50\n")).stated
    assert (stated.sample, stated.patient, stated.clinical) == ("sample", "_PATIENT", True)
    assert stated.time_units == {"OS.time": "days", "RFS.time": "months"}
    assert stated.events == {"OS": "1", "RFS": "1"}
    assert stated.outcomes == {"OS", "OS.time", "RFS", "RFS.time", "RFS.unit"}
