import shlex

import numpy as np
import pandas as pd
import pytest

from oncozoo.datasets import InputError, read
from oncozoo.datasets.labelling.classes import ordered


@pytest.mark.parametrize(
    "classes",
    [
        ("normal", "cancer"),
        ("non-tumor", "Tumor"),
        ("Living", "Dead"),
        ("normal", "abnormal"),
        ("WT", "mutant"),
        ("-", "+"),
        ("ER-", "ER+"),
        ("low", "high"),
        ("B", "M"),
        ("untreated", "treated"),
        ("no relapse", "early relapse"),
        ("RD", "pCR"),
        ("nevus", "melanoma"),
        ("NED", "DOD"),
        ("healthy", "benign"),
        ("-ve", "+ve"),
        ("Luminal A", "Luminal B"),
        ("type 1", "type 2"),
        ("-1", "1"),
        ("1", "2"),
        ("0:Not Progressed", "1:Progressed"),
        ("2", "9", "10"),
        ("Stage I", "Stage IIA", "Stage IIB", "Stage III", "Stage IV"),
        ("low", "intermediate", "high"),
    ],
)
def test_class_order(classes):
    assert ordered(classes[::-1]) == ordered(classes) == classes


def features(frame, **options):
    table = read(frame, **options).modalities["table"]
    return {*table.features, *table.text_features}


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    sick = np.arange(120) % 2
    return pd.DataFrame(
        {"id": [f"s{i}" for i in range(120)], "y": sick, "noise": rng.normal(size=120)}
        | {"sex": rng.choice(["f", "m"], 120), "MARKER": sick * 10 + rng.random(120)}
    )


def test_outcomes_and_identifiers_are_left_out_but_genes_stay(frame):
    gone = ["OS_MONTHS", "OS.time", "Overall Survival (Months)", "days_to_death", "DFS_STATUS"]
    gone += ["vital_status", "last_contact_days_to", "_EVENT", "slide_id", "PFI", "Unnamed: 0"]
    genes = ["OS9", "OSM", "EFS", "ID1", "DSS1", "PID1", "T", "TIMELESS", "ER_STATUS"]
    rng = np.random.default_rng(1)
    frame = frame.assign(**{name: rng.normal(size=120) for name in gone + genes})
    assert features(frame, label="y") == {"noise", "sex", "MARKER", *genes}
    assert "OS_MONTHS" in features(frame, label="y", keep=["os_months"])
    assert "OS_MONTHS, OS.time" in read(frame, label="y").summary()


def test_a_serial_number_is_not_a_feature(frame):
    frame = frame.assign(id=range(101, 221)).rename(columns={"id": "Nummer"})
    assert features(frame, label="y") == {"noise", "sex", "MARKER"}


def test_copies_of_the_label_are_left_out(frame):
    slip = frame.y.copy()
    slip[0] = 1
    frame = frame.assign(
        code=2 - frame.y,
        nearly=slip,
        flag=frame.y == 1,
        finer=np.where(frame.y, frame.sex, "none"),
        only_if_sick=np.where(frame.y, frame.sex, ""),
        y_score=frame.MARKER,
        note=[f"seen by doctor {i}" for i in range(120)],
        seen="2020-01-02",
    )
    assert features(frame, label="y", drop=["noise"]) == {"sex", "MARKER"}


def test_stage_is_not_predicted_from_tnm_and_folds_only_on_request(frame):
    frame = frame.assign(stage=["Stage IA", "Stage IB", "Stage IIIC"] * 40, pathologic_T=frame.sex)
    assert "pathologic_T" not in features(frame, label="stage")
    assert len(read(frame, label="stage").classes) == 3
    assert read(frame, label="stage", fold_stages=True).classes == ("Stage I", "Stage III")


def test_categories_and_numbers_are_told_apart(frame):
    frame = frame.assign(
        grade=["1", "2", "3a"] * 40, er=["+", "-", "-"] * 40, size=["1.5", "-", "2"] * 40
    )
    table = read(frame, label="y").modalities["table"]
    assert table.text_features == ("sex", "grade", "er")
    assert table.text[:3, 1:].tolist() == [["1", "+"], ["2", "-"], ["3a", "-"]]
    np.testing.assert_array_equal(table.values[:3, -1], [1.5, np.nan, 2])


def test_label_spellings_are_one_class(frame):
    cohort = read(
        frame.assign(y=["Tumour", "normal", "tumour ", "Normal.", "unknown"] * 24), label="y"
    )
    assert list(cohort.labels[:4]) == [1, 0, 1, 0]
    assert len(cohort) == 96


@pytest.fixture
def followed():
    months = [10, 60, 61, 59, 60, 100, np.nan, 5]
    return pd.DataFrame({"id": list("abcdefgh"), "g": np.arange(8.0), "fu_months": months})


@pytest.mark.parametrize(
    ("dead", "alive", "label"),
    [("1:DECEASED", "0:LIVING", "s"), ("Dead", "Alive", "s"), (1, 0, "s"), (2, 1, "s=2")],
)
def test_survival_labels(followed, dead, alive, label):
    frame = followed.assign(s=[dead] * 3 + [alive] * 3 + [dead, None])
    cohort = read(frame, label=label, time="fu_months", years=5)
    assert dict(zip(cohort.samples, cohort.labels, strict=True)) == dict(
        a=1, b=1, c=1, d=0, e=0, f=0
    )
    np.testing.assert_allclose(cohort.time * 12, [10, 60, 61, 59, 60, 100])
    assert (cohort.outcome, cohort.years) == ("survival", 5)
    assert f"The event is {dead}; censored is {alive}." in cohort.summary()
    assert "Left out 1 sample without a time of follow-up." in cohort.notes
    assert cohort.modalities["table"].features == ("g",)


@pytest.mark.parametrize(("name", "values"), [("s", [1, 2]), ("censorship", [0, 1])])
def test_an_unclear_status_is_asked_for(followed, name, values):
    with pytest.raises(InputError, match="cannot tell which"):
        read(followed.assign(**{name: values * 4}), label=name, time="fu_months", years=5)


def test_a_time_that_only_the_dead_have_is_refused(followed):
    frame = followed.assign(s=[1, 0] * 4, days_to_death=[100, None, 3000, None] * 2)
    with pytest.raises(InputError, match="censored patients have no time"):
        read(frame, label="s", time="days_to_death", years=5)
    cohort = read(frame, label="s", time="days_to_death,fu_months", years=5)
    np.testing.assert_allclose(cohort.time[:3], [100 / 365.25, 5, 3000 / 365.25])


@pytest.mark.parametrize(
    ("event", "censored"),
    [
        ("Progressed", "Progression-free"),
        ("recurrence", "recurrence-free"),
        ("event", "event-free"),
        ("Relapse", "No relapse"),
        ("0:Dead", "1:Alive"),
        ("1:Recurred/Progressed", "0:DiseaseFree"),
        ("1:DEAD WITH TUMOR", "0:ALIVE OR DEAD TUMOR FREE"),
    ],
)
def test_the_event_is_told_by_its_words(followed, event, censored):
    cohort = read(
        followed.dropna().assign(s=[event] * 3 + [censored] * 4), label="s", time="fu_months"
    )
    assert list(cohort.labels) == [1] * 3 + [0] * 4


@pytest.mark.parametrize(
    ("values", "events"),
    [
        (["DOD", "NED"], "DOD"),
        (["Died of disease", "Died of other causes", "Living"], "died of disease"),
    ],
)
def test_a_question_about_the_event_suggests_no_value(followed, values, events):
    frame = followed.dropna().assign(**{"it's": (values * 4)[:7]})
    with pytest.raises(InputError) as question:
        read(frame, label="it's", time="fu_months")
    assert shlex.split(str(question.value).split("as in ")[1].split(";")[0]) == [
        "--label",
        "it's=VALUE",
    ]
    cohort = read(frame, label=f"it's={events}", time="fu_months")
    assert list(cohort.labels) == [value == values[0] for value in frame["it's"]]


def test_nat_is_a_class(frame):
    assert read(frame.assign(y=["NAT", "tumour"] * 60), label="y").classes == ("NAT", "tumour")


def test_a_measured_label_is_a_quantity(frame):
    dose = np.random.default_rng(1).lognormal(size=120).round(3)
    cohort = read(frame.assign(y=np.append(dose[:-1], np.nan), z=np.log(dose)), label="y")
    assert (cohort.outcome, cohort.classes) == ("quantity", ())
    np.testing.assert_allclose(cohort.labels, dose[:-1])
    assert cohort.modalities["table"].features == ("noise", "MARKER")
    assert read(frame, label="y", outcome="quantity").labels.tolist() == frame.y.tolist()
