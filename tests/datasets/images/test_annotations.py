import json

import numpy as np
import pytest
from image_tools import film, write

from oncozoo.datasets import InputError, read
from oncozoo.datasets.images.lesions import Lesions

SQUARE = [[40, 100], [80, 100], [80, 140], [40, 140], [40, 100]]


def feature(ring, name=None, *holes):
    properties = {"objectType": "annotation"} | ({"classification": {"name": name}} if name else {})
    geometry = {"type": "Polygon", "coordinates": [ring, *holes]}
    return {"type": "Feature", "geometry": geometry, "properties": properties}


@pytest.fixture
def films(tmp_path):
    for i in range(1, 9):
        write(tmp_path / "films" / ("lesion" if i <= 4 else "normal") / f"mdb00{i}.png", film(i))
    (tmp_path / "outlines").mkdir()
    return tmp_path / "films"


def outlined(films, annotations):
    cohort = read(films, annotations=annotations)
    lesions = [bag[0].lesions for bag in cohort.modalities["image"].pictures]
    return {
        sample: given.drawn((256, 256), 1)
        for sample, given in zip(cohort.samples, lesions, strict=True)
        if given
    }


def assert_is_the_square(inside):
    assert inside[101:140, 41:80].all()
    assert inside.sum() <= 41 * 41


@pytest.mark.parametrize(
    "content",
    [
        feature(SQUARE),
        [feature(SQUARE, "Anything")],
        {"type": "MultiPolygon", "coordinates": [[SQUARE]]},
        {
            "type": "FeatureCollection",
            "features": [feature(SQUARE, "Tumor"), feature([[0, 0], [9, 0], [9, 9]], "Stroma")],
        },
    ],
)
def test_geojson_as_qupath_writes_it(films, content):
    (folder := films.parent / "outlines").joinpath("mdb002.geojson").write_text(json.dumps(content))
    (name, inside), *others = outlined(films, folder).items()
    assert (name, others) == ("mdb002", [])
    assert_is_the_square(inside)


@pytest.mark.parametrize(
    ("place", "shade", "step"),
    [
        ("outlines/mdb002.png", 255, 1),
        ("outlines/mdb002.png", 1, 2),
        ("films/lesion/mdb002_mask.png", 255, 1),
    ],
)
def test_masks_of_any_shade_and_size_and_beside_the_images(films, place, shade, step):
    mask = np.zeros((256, 256), np.uint8)
    mask[100:140, 40:80] = shade
    write(films.parent / place, mask[::step, ::step])
    found = outlined(films, films.parent / place.partition("/")[0])
    assert list(found) == ["mdb002"]
    assert_is_the_square(found["mdb002"])


def test_mias_counts_y_from_the_bottom(films):
    (listing := films.parent / "Info.txt").write_text(
        "mdb001 G CIRC B 60 924 10\nmdb002 G CALC M\nmdb005 D NORM\n"
    )
    found = outlined(films, listing)
    assert list(found) == ["mdb001"]
    np.testing.assert_allclose(np.argwhere(found["mdb001"]).mean(axis=0), [99.5, 59.5])


def test_holes_and_outlines_beyond_the_picture():
    outer, hole = ((0, 0), (99, 0), (99, 99), (0, 99)), ((10, 10), (90, 10), (90, 90), (10, 90))
    beyond = ((500, 500), (600, 500), (600, 600))
    inside = Lesions(((outer, hole), (beyond,))).drawn((200, 200), 1)
    assert (inside[5, 5], inside[50, 50], inside[150, 150]) == (True, False, False)


def test_other_outlines_are_other_data(films):
    digests = set()
    for shift in (0, 5):
        ring = np.add(SQUARE, shift).tolist()
        (file := films.parent / "mdb001.geojson").write_text(json.dumps(feature(ring)))
        digests.add(read(films, annotations=file).digest())
    assert len(digests | {read(films).digest()}) == 3


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("other.geojson", json.dumps(feature(SQUARE)), "outlines no lesion"),
        ("mdb001.geojson", "{", r"mdb001\.geojson cannot be read"),
        ("mdb001.geojson", json.dumps([feature(SQUARE, "A"), feature(SQUARE, "B")]), "none is"),
    ],
)
def test_unusable_annotations_are_refused(films, name, content, message):
    (folder := films.parent / "outlines").joinpath(name).write_text(content)
    with pytest.raises(InputError, match=message):
        read(films, annotations=folder)
