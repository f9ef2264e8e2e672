"""Bags as people have them: .h5 features, tables of regions and folders of tiles."""

import h5py
import numpy as np
import pandas as pd
import pytest
from bag_tools import clam_sheet, coordinates, planted, regions, write_h5
from PIL import Image

from oncozoo.datasets import InputError, read, read_inputs

BAGS, LABELS = planted()
SHEET = clam_sheet(LABELS)
FEATURES = {"slide": ([f"f{i}" for i in range(6)], [])}


def assert_is_planted(cohort, modality="slide", tolerance=0, patients=True):
    order = pd.Index(SHEET.slide_id).get_indexer(cohort.samples)
    assert sorted(order) == list(range(len(BAGS)))
    for row, i in zip(cohort.modalities[modality].padded(), order, strict=True):
        assert np.allclose(row[: len(BAGS[i])], BAGS[i], rtol=0, atol=tolerance)
        assert np.isnan(row[len(BAGS[i]) :]).all()
    if patients:
        assert cohort.labels.tolist() == LABELS[order].tolist()
        assert cohort.groups.tolist() == SHEET.case_id[order].tolist()
    return order


@pytest.mark.parametrize(
    ("matrix", "dtype", "suffix"),
    [("features", "float32", ""), ("features", "float32", ".svs"), ("feats", "float16", ".h5")],
)
def test_a_folder_of_h5_files_gives_a_sample_for_each_slide(tmp_path, matrix, dtype, suffix):
    folder = write_h5(tmp_path / "h5", BAGS, SHEET.slide_id, matrix, dtype)
    Image.new("RGB", (8, 8)).save(folder / "scanaa.jpg")  # STAMP's thumbnail
    cohort = read(folder, labels=SHEET.assign(slide_id=SHEET.slide_id + suffix))
    order = assert_is_planted(cohort, tolerance=0.01 * (dtype == "float16"))
    bags = cohort.modalities["slide"]
    assert np.array_equal(bags.slides[0][0].positions(), coordinates(BAGS[order[0]]))
    assert np.allclose(bags.means(), [BAGS[i].mean(axis=0) for i in order], atol=0.01)
    inputs, _ = next(iter(cohort.to_dataset(len(cohort))))
    assert np.array_equal(inputs["slide"], bags.padded(), equal_nan=True)


@pytest.mark.parametrize("form", ["labels apart", "labels inside", "index", "shuffled"])
def test_a_table_of_regions_gives_the_same_bags(tmp_path, form):
    table, labels = regions(BAGS, SHEET.slide_id), SHEET
    table["tile"] = table.groupby("slide_id").cumcount()
    table[["x", "y"]] = np.concatenate(list(map(coordinates, BAGS)))
    if form == "labels inside":
        table, labels = table.merge(SHEET), None
    if form == "shuffled":
        table = table.sort_values("tile", kind="stable")
    table.to_csv(source := tmp_path / "regions.csv", index=form == "shuffled")
    source = table.set_index("slide_id") if form == "index" else source
    cohort = read({"slide": source}, labels=labels, bags="slide")
    order = assert_is_planted(cohort, tolerance=1e-6)
    positions = cohort.modalities["slide"].slides[0][0].positions()
    assert np.array_equal(positions, coordinates(BAGS[order[0]]))
    assert_is_planted(read_inputs(source, FEATURES, bags=["slide"]), "slide", 1e-6, patients=False)


@pytest.mark.parametrize("barcodes", [False, True])
@pytest.mark.parametrize("as_table", [False, True])
def test_each_slide_gets_its_patients_omics(tmp_path, barcodes, as_table):
    sheet, number = SHEET.copy(), np.arange(len(SHEET))
    rna = pd.DataFrame({"id": sheet.case_id[::2], "TP53": np.sqrt(number[::2] + 0.5)})
    if barcodes:
        sheet["case_id"] = [f"TCGA-AB-{1000 + n // 2}" for n in number]
        sheet["slide_id"] = sheet.case_id + [f"-01Z-00-DX{1 + n % 2}.3f2a" for n in number]
        rna["id"] = sheet.case_id[::2] + "-01A"
    source = regions(BAGS, sheet.slide_id) if as_table else write_h5(tmp_path, BAGS, sheet.slide_id)
    cohort = read({"rna": rna, "slide": source}, labels=sheet, bags="slide")
    order = pd.Index(sheet.slide_id).get_indexer(cohort.samples)
    assert sorted(order) == number.tolist()
    assert np.allclose(cohort.modalities["rna"].values[:, 0], np.sqrt(order // 2 * 2 + 0.5))
    assert cohort.groups.tolist() == sheet.case_id[order].tolist()


def test_folders_of_tiles_with_clams_file_are_slides(tmp_path):
    rng = np.random.default_rng(0)
    for slide in SHEET.slide_id:
        (tmp_path / slide).mkdir()
        for tile in range(3):
            pixels = rng.integers(0, 256, (16, 16, 3), np.uint8)
            Image.fromarray(pixels).save(tmp_path / slide / f"{tile}.png")
    cohort = read(tmp_path, labels=SHEET)
    order = pd.Index(SHEET.slide_id).get_indexer(cohort.samples)
    assert [len(bag) for bag in cohort.modalities["image"].pictures] == [3] * len(SHEET)
    assert cohort.groups.tolist() == SHEET.case_id[order].tolist()
    assert cohort.labels.tolist() == LABELS[order].tolist()
    for source, samples in ((tmp_path, cohort.samples), (tmp_path / "scanba", ["scanba"])):
        assert list(read_inputs(source, {"image": None}, bags=["image"]).samples) == list(samples)


def test_a_slide_saved_twice_is_one_patient(tmp_path):
    folder = write_h5(tmp_path, [*BAGS[:-1], BAGS[2]], SHEET.slide_id)
    cohort = read(folder, labels=SHEET)
    assert len(set(cohort.groups)) == SHEET.case_id.nunique() - 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (np.ones((2, 5)), "differ in their number of features"),
        (np.full((2, 6), np.nan), "NaN or infinite"),
        (np.ones((2, 3, 6)), "a row for each tile"),
        (None, "cannot be read"),
    ],
)
def test_a_bad_h5_file_is_named(tmp_path, content, message):
    folder = write_h5(tmp_path, BAGS, SHEET.slide_id)
    if content is None:
        (folder / "scanca.h5").write_bytes((folder / "scanca.h5").read_bytes()[:900])
    else:
        write_h5(folder, [content], ["scanca"])
    with pytest.raises(InputError, match=message) as error:
        read(folder, labels=SHEET)
    assert "scanca" in str(error.value)


def test_coordinates_without_features_are_refused(tmp_path):
    with h5py.File(tmp_path / "scan_patches.h5", "w") as file:
        file["coords"] = np.zeros((4, 2))
    with pytest.raises(InputError, match="patches' coordinates"):
        read(tmp_path, labels=SHEET)


def test_mistakes_with_regions_are_explained(tmp_path):
    table = regions(BAGS, SHEET.slide_id).merge(SHEET)
    with pytest.raises(InputError, match="no source is called 'tiles'"):
        read({"slide": table}, bags="tiles")
    with pytest.raises(InputError, match="missing 1 of the model's 6 tile features: f2"):
        read_inputs(table.drop(columns="f2"), FEATURES, bags=["slide"])
    with pytest.raises(InputError, match="5 features for each tile, and the model takes 6"):
        read_inputs(write_h5(tmp_path, [np.ones((2, 5))], ["a"]), FEATURES, bags=["slide"])
    table.loc[1, "label"] = "tumour"
    with pytest.raises(InputError, match="rows of scanaa differ in 'label'"):
        read({"slide": table}, bags="slide")


@pytest.mark.parametrize(("shape", "tiles"), [((6,), 1), ((1, 5, 6), 5)])
def test_a_slides_single_vector_and_a_batch_axis_are_read(tmp_path, shape, tiles):
    values = np.arange(6.0 * tiles).reshape(shape)
    bags = read_inputs(write_h5(tmp_path, [values], ["a"]), FEATURES, bags=["slide"])
    (slide,) = bags.modalities["slide"].slides[0]
    chosen = np.arange(0, tiles, 2)
    assert np.array_equal(slide.read(chosen), values.reshape(tiles, 6)[chosen])
