"""One patient is never in two groups, and the answer is never among the features."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from real_cohorts import NAMES, call
from traps import profile_keys, write_trapped

from oncozoo.datasets import read


def same_partition(first, second):
    return pd.factorize(np.array(first))[0].tolist() == pd.factorize(np.array(second))[0].tolist()


def features(cohort):
    table = cohort.modalities["table"]
    return {*table.features, *table.text_features}


@pytest.mark.parametrize("seed", range(120))
def test_hidden_traps_are_read_right(tmp_path, seed):
    trapped = write_trapped(tmp_path, seed)
    cohort = read(trapped.data, **trapped.options)
    assert features(cohort) == set(trapped.genes)
    truth = trapped.truth.loc[profile_keys(cohort.modalities["table"].values)]
    assert len(truth) == len(trapped.truth)
    assert cohort.labels.tolist() == truth.label.tolist()
    assert same_partition(cohort.groups, truth.patient)


def noise(patients, each=1, width=6, seed=0):
    """Samples that resemble their patient's others no more than anyone's, and their patients."""
    rng = np.random.default_rng(seed)
    owner = np.repeat(np.arange(patients), each)
    table = pd.DataFrame(rng.normal(size=(len(owner), width))).add_prefix("g")
    return table.assign(y=rng.integers(2, size=patients)[owner]), owner


@pytest.mark.parametrize(
    "title", ["slide_id", "subj_id", "SUBJID", "Pt", "Patient Nr", "patient_num", "kx"]
)
@pytest.mark.parametrize("form", ["{}", "A{:03}"])
@pytest.mark.parametrize("each", [4, 20])
def test_a_repeating_code_makes_patients(title, form, each):
    table, owner = noise(30, each)
    table[title] = [form.format(patient) for patient in owner]
    order = np.random.default_rng(0).permutation(len(table))
    cohort = read(table.iloc[order].reset_index(drop=True), label="y")
    assert same_partition(cohort.groups, owner[order])
    assert title not in features(cohort)


def test_a_code_in_the_labels_file_makes_patients():
    table, owner = noise(20, 3)
    table["sample"] = [f"S{i}" for i in range(60)]
    labels = table[["sample", "y"]].assign(origin=[f"K{patient}" for patient in owner])
    assert same_partition(read(table.drop(columns="y"), labels=labels, label="y").groups, owner)


@pytest.mark.parametrize(
    "forms",
    [
        ("P{}", "p{}"),
        ("P{}a", "P{}b", "P{}c"),
        ("{}T", "{}N"),
        ("patient{:02}_img1", "patient{:02}_img2"),
        ("LCS-{:03}A", "LCS-{:03}B"),
        ("X{}", "X{}_rep"),
        ("left of patient {}", "right of patient {}"),
    ],
)
def test_stems_of_ids_make_patients(forms):
    table, owner = noise(60, len(forms))
    table["sample"] = [form.format(patient) for patient in range(60) for form in forms]
    assert same_partition(read(table, label="y").groups, owner)


def test_a_number_after_different_words_makes_patients_if_their_profiles_are_alike():
    table, owner = noise(40, 2, width=30)
    table.iloc[:, :30] += np.random.default_rng(1).normal(size=(40, 30))[owner]
    table["sample"] = [f"{when}_{patient}" for patient in range(40) for when in ("pre", "post")]
    assert same_partition(read(table, label="y").groups, owner)


@pytest.mark.parametrize(
    "name",
    [
        lambda i, y: f"S{i}",
        lambda i, y: f"S{10 + i % 12}-{4000 + 37 * i}",  # a year and a running number
        lambda i, y: f"{['normal', 'tumour'][y]}_{i // 2}",
        lambda i, y: f"batch{i % 3}_{i // 3}",
        lambda i, y: f"{i * 2654435761 % 2**32:08x}",
        lambda i, y: f"{'ABCDEFGH'[i // 12]}{i % 12 + 1}",  # the wells of a plate
    ],
)
def test_other_ids_make_no_patients(name):
    table, _ = noise(60)
    if "normal" in name(0, 0):
        table["y"] = np.arange(60) % 2
    table["sample"] = [name(i, y) for i, y in enumerate(table.y)]
    assert len(set(read(table, label="y").groups)) == 60


@pytest.mark.parametrize("patients", [30, 60, 150, 600])
@pytest.mark.parametrize("seed", range(5))
def test_clinical_columns_make_no_patients(patients, seed):
    rng = np.random.default_rng(seed)
    table, _ = noise(patients, seed=seed)
    table = table.assign(
        alter=np.sort(rng.integers(30, 90, patients)),
        tnm=[f"T{rng.integers(1, 4)}N{rng.binomial(2, 0.3)}M0" for _ in range(patients)],
        lump=rng.choice([10, 12, 15, 18, 20, 22, 25, 30, 35, 40, 50], patients),
        platelets=rng.integers(150, 400, patients) * 1000,
        hospital=rng.choice(list("ABCDE"), patients),
    )
    table["y"] = table.alter + rng.normal(0, 10, patients) > 60
    cohort = read(table, label="y")
    assert len(set(cohort.groups)) == patients
    assert {"alter", "tnm", "lump", "platelets", "hospital"} <= features(cohort)


def test_stems_of_image_names_make_patients(tmp_path):
    rng = np.random.default_rng(0)
    for patient in range(8):
        (folder := tmp_path / "ab"[patient % 2]).mkdir(exist_ok=True)
        for image in range(patient + 2):
            pixels = rng.integers(256, size=(16, 16, 3), dtype=np.uint8)
            Image.fromarray(pixels).save(folder / f"patient{patient:02}_img{image}.png")
    cohort = read(tmp_path)
    assert cohort.groups.tolist() == [sample[:9] for sample in cohort.samples]


@pytest.mark.parametrize(("width", "share"), [(4, 0), (30, 1 / 3), (500, 1 / 3), (3000, 0)])
def test_replicates_share_a_group(width, share):
    table, _ = noise(100, width=width)
    twins = table.iloc[:40].copy()
    twins.iloc[:, :width] += share * np.random.default_rng(1).normal(size=(40, width))
    cohort = read(pd.concat([table, twins], ignore_index=True), label="y")
    assert same_partition(cohort.groups, [*range(100), *range(40)])
    assert "nearly identical profiles in table join 80 samples" in cohort.summary()


def test_patients_without_mutations_are_not_one():
    rng = np.random.default_rng(0)
    table = pd.DataFrame((rng.random((200, 40)) < 0.03).astype(int)).add_prefix("g")
    assert len(set(read(table.assign(y=np.arange(200) % 2), label="y").groups)) == 200


@pytest.mark.parametrize("title", ["No.", "lfd"])
@pytest.mark.parametrize("shuffled", [False, True])
def test_a_serial_number_beside_the_ids_is_no_feature(title, shuffled):
    table, _ = noise(40)
    table = table.sort_values("y").assign(
        sample=[f"s{i}" for i in range(40)], **{title: range(1, 41)}
    )
    table = table.sample(frac=1, random_state=0) if shuffled else table
    assert title not in features(read(table.reset_index(drop=True), label="y"))


OUTCOME_TITLES = """FollowUpMonths TimeToRecurrence IsDead mortality time_months OSmonths os_5y
futime rtime dtime SurvivalTime survtime VitalStatus DaysToDeath
days_to_metastasis Deceased relapse_flag LastSeen months_followup PFSTime
DFS.status cause_of_death recurrence_site TTP EFS_days Censored
DiseaseFreeInterval distant_metastasis_free_survival tumor_response DOD
death_5yr event_indicator FU_months observation_time Alive ProgressionFree
t.dmfs e.rfs"""
FEATURE_TITLES = """age_years pack_years days_to_birth ER_STATUS year OS9 OSM DSS1 BCR TTR PFI-1
TIMELESS SURVIVIN REACTOME_PROGRAMMED_CELL_DEATH GOBP_CELL_CYCLE_PROGRESSION
smoking_status SMID_BREAST_CANCER_RELAPSE_IN_BONE_UP
HALLMARK_INTERFERON_GAMMA_RESPONSE"""


def test_outcome_words_apply_to_clinical_columns_only():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {title: rng.random(50) for title in f"{OUTCOME_TITLES} {FEATURE_TITLES}".split()}
    )
    assert features(read(table.assign(y=np.arange(50) % 2), label="y")) == set(
        FEATURE_TITLES.split()
    )


def test_a_mutation_that_nearly_is_the_class_stays():
    table, _ = noise(120)
    table["IDH1"] = np.where(table.index == 0, 1 - table.y, table.y)
    cohort = read(table, label="y")
    assert "IDH1" in features(cohort)
    assert "kept IDH1, which agrees with the label" in cohort.summary()


def test_columns_that_follow_the_time_or_status_are_left_out_and_markers_stay():
    rng = np.random.default_rng(0)
    marker = rng.normal(size=300)
    death, last_seen = rng.exponential(5 * np.exp(-1.5 * marker)), rng.uniform(0, 12, 300)
    years, dead = np.minimum(death, last_seen), death <= last_seen
    table = pd.DataFrame({"years": years, "dead": dead, "marker": marker}).assign(
        a=(years * 365).round(),
        b=np.minimum(years, rng.exponential(4, 300)) * 12,
        c=np.where(dead, np.nan, years),
        d=(dead & (rng.random(300) < 0.7)).astype(int),
    )
    assert features(read(table, label="dead", time="years")) == {"marker"}


# ovarian/tcga holds 20 pairs of arrays that correlate at 0.83 to 0.97 under different barcodes.
DUPLICATED = {"ovarian/tcga": 20}


@pytest.mark.parametrize("name", NAMES)
def test_real_cohorts_read_and_few_patients_are_merged(shared, name):
    data, options = call(shared, name)
    cohort = read(data, **options)
    merged = len(cohort) - len(set(cohort.groups))
    assert merged == DUPLICATED[name] if name in DUPLICATED else merged <= 0.02 * len(cohort)


@pytest.mark.parametrize(
    "study", ["breast/vdx", "breast/nki", "tcga_multiomics/luad", "ovarian/gse9891"]
)
def test_real_replicates_are_all_found(shared, study):
    genes = pd.read_csv(shared / "studies" / study / "expression.tsv.gz", sep="\t", index_col=0)
    rng = np.random.default_rng(0)
    twins = genes.iloc[:60] + rng.normal(size=(60, genes.shape[1])) * genes.std().to_numpy() / 3
    table = pd.concat([genes, twins], ignore_index=True)
    groups = read(table, labels=np.arange(len(table)) % 2).groups
    assert groups[:60].tolist() == groups[-60:].tolist()


def test_rotterdams_time_to_recurrence_is_left_out_under_any_name(shared):
    table = pd.read_csv(shared / "studies/classic/rotterdam.csv").drop(columns="recur")
    for title in ("rtime", "x7"):
        cohort = read(table.rename(columns={"rtime": title}), label="death", time="dtime:days")
        assert features(cohort) == set(table) - {"pid", "rtime", "dtime", "death"}


def test_many_small_classes_are_not_patients(tmp_path):
    rng = np.random.default_rng(0)
    for kind, image in np.ndindex(10, 4):
        (folder := tmp_path / f"type{kind}").mkdir(exist_ok=True)
        pixels = rng.integers(256, size=(16, 16, 3), dtype=np.uint8)
        Image.fromarray(pixels).save(folder / f"type{kind}_{image}.png")
    assert len(set(read(tmp_path).groups)) == 40


def test_a_code_among_counts_makes_patients():
    rng, owner = np.random.default_rng(0), np.repeat(np.arange(30), 3)
    table = pd.DataFrame(rng.poisson(20, (90, 400))).add_prefix("ENSG0")
    table.insert(10, "origin", owner + 100)
    cohort = read(table.assign(y=owner % 2), label="y")
    assert same_partition(cohort.groups, owner)
    assert len(features(cohort)) == 400
