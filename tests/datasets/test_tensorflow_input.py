import io

import numpy as np
import pytest
from PIL import Image

from oncozoo.datasets import CATALOG, Cohort, Images, Table
from oncozoo.datasets.catalog.record import Record
from oncozoo.datasets.images import Encoded


@pytest.fixture
def cohort():
    file = io.BytesIO()
    Image.new("L", (4, 3), 9).save(file, "PNG")
    picture, names = Encoded(file.getvalue()), np.array(list("abc"), object)
    values = np.array([[0, 1], [1, np.nan], [2, 3]], np.float32)
    table = Table(values, ("u", "v"), np.array([["é"], [""], ["II"]], object), ("stage",))
    modalities = {"rna": table, "slide": Images(((picture, picture), (), (picture,)))}
    return Cohort(modalities, names, names, np.array([0, 1, 1]), ("no", "yes"))


def test_batches_hold_every_modality(cohort):
    inputs, labels = next(iter(cohort.to_dataset(3)))
    np.testing.assert_array_equal(inputs["rna"], cohort.modalities["rna"].values)
    assert inputs["rna_text"].numpy().tolist() == [["é".encode()], [b""], [b"II"]]
    assert inputs["slide"].row_lengths().numpy().tolist() == [2, 0, 1]
    assert labels.numpy().tolist() == [0, 1, 1]


def test_shuffling_is_seeded_and_keeps_rows_with_their_labels():
    names = np.arange(20).astype(str).astype(object)
    table = Table.of(np.arange(20)[:, None])
    cohort = Cohort({"table": table}, names, names, np.arange(20) % 2, ("a", "b"))
    orders = []
    for seed in (1, 1, 2):
        inputs, labels = next(iter(cohort.to_dataset(20, shuffle=True, seed=seed)))
        orders.append(inputs["table"].numpy()[:, 0].tolist())
        assert [x % 2 for x in orders[-1]] == labels.numpy().tolist()
    assert orders[0] == orders[1] != orders[2]


def test_tfds_loads_any_record(cohort, tmp_path, monkeypatch):
    import tensorflow_datasets as tfds

    from oncozoo.datasets.tfds import BUILDERS, builder_for

    assert {builder.name for builder in BUILDERS.values()} == {f"oncozoo_{n}" for n in CATALOG}
    record = Record("tiny", "A title", "A paper", "CC0", "", {}, lambda paths: cohort)
    monkeypatch.setitem(CATALOG, "tiny", record)
    builder_for(record)
    dataset, info = tfds.load("oncozoo_tiny", split="train", data_dir=tmp_path, with_info=True)
    rows = {row["sample"]: row for row in dataset.as_numpy_iterator()}
    assert rows[b"c"]["rna"].tolist() == [2, 3]
    assert rows[b"c"]["rna_text"].tolist() == [b"II"]
    assert rows[b"a"]["slide"].shape == (2, 3, 4, 3)
    assert (len(rows[b"b"]["slide"]), rows[b"b"]["label"]) == (0, 1)
    assert (info.features["label"].names, info.metadata["rna"]) == (["no", "yes"], ["u", "v"])
