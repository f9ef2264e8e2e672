"""Each format: small files written from its description, and real ones."""

import numpy as np
import pandas as pd
import pytest

from oncozoo.datasets import InputError, read, read_inputs

GEO = """!Series_title\t"A study"

!Sample_title\t"a"\t"b"\t"c"\t"d"
!Sample_geo_accession\t"GSM1"\t"GSM2"\t"GSM3"\t"GSM4"
!Sample_characteristics_ch1\t"tissue: tumor"\t"age: 50"\t"Tissue: tumor"\t"tissue: normal"
!Sample_characteristics_ch1\t"age: 60"\t"tissue: normal"\t""\t"age: 70"
!series_matrix_table_begin
"ID_REF"\t"GSM1"\t"GSM2"\t"GSM3"\t"GSM4"
"7892501"\t1\t2\tnull\t4
"7892502"\t5\t6\t7\t
!series_matrix_table_end
"""
GCT = "#1.2\n2\t4\nName\tDescription\ta\tb\tc\td\nG1\tna\t1\t2\t3\t4\nG2\t7\t5\t6\t7\t8\n"


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


def value(cohort, sample, feature):
    (table,) = cohort.modalities.values()
    return table.values[list(cohort.samples).index(sample), table.features.index(feature)]


def test_geo_characteristics_are_labels_and_features_only_on_request(write):
    path = write("geo.txt", GEO)
    cohort = read(path, label="tissue")
    assert list(cohort.labels) == [1, 0, 1, 0]
    assert cohort.modalities["table"].features == ("7892501", "7892502")
    assert value(read(path, label="tissue", keep=["age"]), "GSM2", "age") == 50
    with pytest.raises(InputError, match="stops before"):
        read(write("cut.txt", GEO.rpartition("!")[0]), label="tissue")


def test_a_geo_file_labels_a_supplementary_table_by_title(write):
    counts = write("counts.tsv", "gene\td\tc\tb\ta\nA\t1\t2\t3\t4\nB\t1\t1\t2\t9\n")
    assert list(read(counts, labels=write("geo.txt", GEO), label="tissue").labels) == [0, 1, 0, 1]


@pytest.mark.parametrize("labels", ["0 1 1 0", "ALL AML AML ALL", "x y\ny x"])
def test_gct_with_cls(write, labels):
    cohort = read(write("a.gct", GCT), labels=write("a.cls", f"4 2 1\n#ALL AML\n{labels}\n"))
    assert [cohort.classes[i] for i in cohort.labels] == ["ALL", "AML", "AML", "ALL"]
    assert cohort.modalities["table"].values.tolist() == [[1, 5], [2, 6], [3, 7], [4, 8]]


def test_gct_and_cls_that_contradict_themselves(write):
    with pytest.raises(InputError, match="tools disagree"):
        read(write("a.gct", GCT), labels=write("a.cls", "4 2 1\n# A B\n1 0 0 1\n"))
    with pytest.raises(InputError, match="promises 3 rows"):
        read(write("a.gct", GCT.replace("2\t4", "3\t4", 1)))


def test_gct_1_3_carries_its_labels(write):
    rows = ["#1.3", "1 4 2 1", "id symbol tier a b c d", "kind na na x y x y", "G1 A 3 1 2 3 4"]
    cohort = read(write("a.gct", "\n".join(rows).replace(" ", "\t")), label="kind")
    assert list(cohort.labels) == [0, 1, 0, 1]
    assert cohort.modalities["table"].values.tolist() == [[1], [2], [3], [4]]


def test_a_study_maps_samples_to_patients(write, tmp_path):
    head = "#A\tB\n#A\tB\n#STRING\tSTRING\n#1\t1\n"
    patients = write("data_clinical_patient.txt", f"{head}PATIENT_ID\tY\nu\tno\nv\tyes\n")
    samples = "a\tv\tPrimary\nb\tu\tPrimary\nc\tv\tMetastasis\nd\tu\tBlood Derived Normal\n"
    write("data_clinical_sample.txt", "SAMPLE_ID\tPATIENT_ID\tSAMPLE_TYPE\n" + samples)
    cna = write(
        "data_cna.txt",
        "Hugo_Symbol\tEntrez_Gene_Id\ta\tb\tc\td\nA\t1\t2\t0\t1\t0\n\t9\t0\t1\t1\t0\n",
    )
    write(
        "data_mutations.txt", "Hugo_Symbol\tTumor_Sample_Barcode\tVariant_Classification\nA\ta\tx\n"
    )
    for cohort in (read(tmp_path, label="Y"), read({"cna": cna}, labels=patients)):
        assert (list(cohort.groups), list(cohort.labels)) == (list("vuv"), [1, 0, 1])
        assert cohort.modalities["cna"].features == ("A", "9")
        assert cohort.modalities["cna"].values[:, 0].tolist() == [2, 0, 1]


def test_gdc_clinical_tsv_has_one_sample_per_case(write):
    rows = [
        f"{i:08}-aaaa\tTCGA-AB-000{i}\t{50 + i}\t{['Alive', 'Dead'][i % 2]}\t'--\t{treatment}\n"
        for i in range(4)
        for treatment in ("Radiation Therapy, NOS", "Pharmaceutical Therapy, NOS")
    ]
    header = "case_id\tcase_submitter_id\tage_at_index\tvital_status\tfigo_stage\ttreatment_type\n"
    cohort = read(write("clinical.tsv", header + "".join(rows)), label="vital_status")
    assert list(cohort.samples) == [f"TCGA-AB-000{i}" for i in range(4)]
    assert cohort.modalities["table"].features == ("age_at_index",)


@pytest.mark.parametrize(
    ("file", "skip", "annotations"),
    [
        ("formats/geo/GSE14520-GPL571_series_matrix.txt", 78, 0),
        ("formats/gct_cls/Leukemia_hgu95av2.gct", 2, 1),
        ("formats/xena/miRNA_HiSeq_gene.gz", 0, 0),
        ("formats/cbioportal_nsclc/data_cna.txt", 0, 0),
        ("tcga_ov/expression_321.tsv.gz", 0, 0),
        ("tcga_ov/cnv_gistic2.tsv.gz", 0, 0),
    ],
)
def test_real_matrices_agree_with_pandas(shared, file, skip, annotations):
    frame = pd.read_csv(shared / file, sep="\t", skiprows=skip, index_col=0).iloc[:, annotations:]
    frame = frame.drop("!series_matrix_table_end", errors="ignore").T
    cohort = read_inputs(shared / file, {"table": (list(frame.columns), ())})
    assert list(cohort.samples) == list(frame.index)
    np.testing.assert_array_equal(cohort.modalities["table"].values, frame.to_numpy(np.float32))


def test_real_geo(shared):
    cohort = read(shared / "formats/geo/GSE14520-GPL571_series_matrix.txt", label="Tissue")
    assert (list(np.bincount(cohort.labels)), len(set(cohort.groups))) == ([19, 22], 22)
    assert cohort.modalities["table"].values.shape == (41, 500)
    with pytest.raises(InputError, match="holds no values"):
        read(shared / "formats/geo/gse201926_series_matrix.txt.gz", label="phenotype")


def test_real_metabric(shared):
    study = shared / "formats/cbioportal_metabric"
    cohort = read(study / "data_clinical_patient.txt", label="OS_STATUS")
    assert "(outcomes or follow-up): OS_MONTHS, VITAL_STATUS." in cohort.summary()
    assert value(cohort, "MB-0002", "AGE_AT_DIAGNOSIS") == np.float32(43.19)
    # MDNNMD's 491 short survivors are these 427 deaths and 64 censored patients.
    cohort = read(study, label="OS_STATUS", time="OS_MONTHS", years=5)
    assert list(np.bincount(cohort.labels[cohort.time <= 5])) == [64, 427]
    assert (cohort.time > 5).sum() == 1489
    assert value(cohort, "MB-0000", "TUMOR_SIZE") == 22


def test_real_nsclc(shared):
    cohort = read(shared / "formats/cbioportal_nsclc", label="DURABLE_CLINICAL_BENEFIT")
    assert (len(cohort), cohort.classes) == (240 - 13, ("NO", "YES"))
    assert (cohort.samples[0], cohort.groups[0]) == ("P-0000012-T03-IM3", "P-0000012")
    assert list(cohort.modalities) == ["clinical", "cna"]


def test_real_xena_normals_do_not_take_the_tumours_stage(shared):
    mirna, clinical = (
        shared / "formats/xena" / f for f in ("miRNA_HiSeq_gene.gz", "KIRC_clinicalMatrix.gz")
    )
    staged = read(mirna, labels=clinical, label="pathologic_stage")
    assert not [sample for sample in staged.samples if sample.endswith("-11")]
    typed = read(mirna, labels=clinical, label="sample_type")
    assert [sample.endswith("-01") for sample in typed.samples] == list(typed.labels)
    assert value(read(clinical, label="OS"), "TCGA-3Z-A93Z-01", "days_to_birth") == -25205


def test_real_gct_gdc_and_headerless(shared):
    folder = shared / "formats/gct_cls"
    cohort = read(folder / "Leukemia_hgu95av2.gct", labels=folder / "Leukemia.cls")
    assert [s[:3] for s in cohort.samples] == [cohort.classes[i] for i in cohort.labels]
    gdc = shared / "tcga_ov/nationwidechildrens.org_clinical_patient_ov.txt"
    cohort = read(gdc, label="clinical_stage", fold_stages=True)
    assert "Read 587 samples" in cohort.summary()
    assert cohort.classes == ("Stage I", "Stage II", "Stage III", "Stage IV")
    assert value(cohort, "TCGA-04-1331", "age_at_initial_pathologic_diagnosis") == 78
    cohort = read(shared / "prostate_singh/prostate_preprocessed.txt", label="ysingh")
    assert cohort.digest() == read("prostate_singh").digest()
