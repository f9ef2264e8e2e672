import random
import sqlite3
from contextlib import closing
from dataclasses import dataclass, field

import keras
import numpy as np
import pytest
from image_tools import encoded, noise

from oncozoo.datasets import Images, InputError
from oncozoo.datasets.modalities import Tile
from oncozoo.layers.image_clahe import CLAHE
from oncozoo.oracles.seeding import seeded
from oncozoo.vision import cache
from oncozoo.vision.acceleration import accelerated
from oncozoo.vision.encoders import pixel_encoder
from oncozoo.vision.fingerprint import fingerprint
from oncozoo.vision.pipeline import batches
from oncozoo.vision.store import Store

TILES = noise(6, 8, 8, 3)


@dataclass
class Counted:
    name: str
    pixels: list
    reads: list = field(default_factory=list)

    def digest(self):
        return self.name

    def located_tiles(self):
        self.reads.append(1)
        for i, tile in enumerate(self.pixels):
            if isinstance(tile, Exception):
                raise tile
            yield Tile(tile if isinstance(tile, bytes) else encoded(tile), 8 * i, i)


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ONCOZOO_CACHE", str(tmp_path))


def test_rows_are_in_order_and_each_picture_is_read_once(tmp_path, monkeypatch):
    slide, a, b = Counted("slide", TILES[:4]), Counted("a", TILES[4:5]), Counted("b", TILES[5:])
    cache.encode(pixel_encoder(8), Images(((b,),)))
    images = Images(((slide, a), (), (b, a)))
    for limit in (2**30, 100):
        monkeypatch.setattr(cache, "IN_MEMORY", limit)
        values, owners, positions = cache.encode_located(pixel_encoder(8), images)
        assert positions.tolist() == [[0, 0], [8, 1], [16, 2], [24, 3], [0, 0], [0, 0], [0, 0]]
        assert isinstance(values, np.memmap) == (limit == 100)
        np.testing.assert_array_equal(values, TILES[[0, 1, 2, 3, 4, 5, 4]])
        assert owners.tolist() == [0, 0, 0, 0, 0, 2, 2]
    assert [len(picture.reads) for picture in (slide, a, b)] == [1, 1, 1]

    with closing(sqlite3.connect(tmp_path / "features" / "cache.db")) as database, database:
        for row, damaged in enumerate([b"", b"cut", bytes(4 + TILES[0].nbytes)], 1):
            database.execute("UPDATE Cache SET value = ? WHERE rowid = ?", (damaged, row))
    np.testing.assert_array_equal(cache.encode(pixel_encoder(8), images)[0], values)
    assert [len(picture.reads) for picture in (slide, a, b)] == [2, 2, 2]


def test_no_pictures_give_no_rows():
    values, owners = cache.encode(pixel_encoder(8), Images(((), ())))
    assert (values.shape, owners.shape) == ((0, 8, 8, 3), (0,))


def test_the_key_covers_settings_and_weights():
    def scaled(value):
        layer = keras.layers.Dense(3, kernel_initializer="zeros")
        encoder = pixel_encoder(8, filters=[layer])
        layer.bias.assign([value] * 3)
        return encoder

    encoders = [pixel_encoder(8), pixel_encoder(9), scaled(0), scaled(1)]
    encoders += [pixel_encoder(8, filters=[CLAHE(clip)]) for clip in (2, 3)]
    assert len(set(map(fingerprint, encoders))) == 6
    assert fingerprint(scaled(1)) == fingerprint(encoders[3])


@pytest.mark.parametrize("fault", [encoded(TILES[1])[:60], InputError("bad.svs is damaged")])
def test_a_bad_picture_is_named_and_not_kept(fault):
    images = Images(((Counted("a", TILES[:2]),), (Counted("bad.svs", [TILES[0], fault]),)))
    for _ in range(2):
        with pytest.raises(InputError, match=r"bad\.svs"):
            cache.encode(pixel_encoder(8), images)


def test_the_key_follows_what_a_layer_computes_and_not_where_its_code_lies():
    def key(gain, module):
        class Gain(keras.layers.Layer):
            def call(self, images):
                return images * gain

        Gain.__module__ = module
        return fingerprint(pixel_encoder(8, filters=[Gain()]))

    assert key(0.5, "here") == key(0.5, "moved") != key(0.6, "here")


def test_the_store_drops_what_was_unused_for_longest(tmp_path):
    bound, entry = 4_000_000, bytes(50_000)
    with closing(Store(tmp_path, bound)) as store:
        for i in range(200):
            store.put(str(i), entry)
            assert store.get("0") == entry
            assert sum(path.stat().st_size for path in tmp_path.rglob("*.val")) <= bound
        assert (store.get("1"), store.get("199")) == (None, entry)
    assert sum(path.stat().st_size for path in tmp_path.rglob("*") if path.is_file()) <= bound


def test_seeded_work_repeats_and_leaves_the_callers_global_state():
    def initial_kernel():
        with seeded(3):
            model = accelerated(
                lambda: keras.Sequential([keras.Input((3,)), keras.layers.Dense(2)])
            )
        return model.get_weights()[0]

    def global_state():
        return random.getstate(), np.random.get_state(), keras.config.dtype_policy().name

    before, kernel = global_state(), initial_kernel()
    np.testing.assert_equal(global_state(), before)
    random.random()
    np.testing.assert_array_equal(initial_kernel(), kernel)


def test_a_cache_that_cannot_be_written_is_skipped(tmp_path):
    (tmp_path / "features").write_text("a file in the way")
    values, _ = cache.encode(pixel_encoder(8), Images(((Counted("a", TILES),),)))
    np.testing.assert_array_equal(values, TILES)


def passes(count, **options):
    data = batches(
        TILES, np.arange(6), 2, rows=np.array([0, 2, 3, 5]), weights=np.arange(6), **options
    )
    return [
        [np.concatenate(column) for column in zip(*data.as_numpy_iterator(), strict=True)]
        for _ in range(count)
    ]


def test_batches_for_scoring_are_as_given():
    ((x, y, weights),) = passes(1)
    np.testing.assert_array_equal(x, TILES[[0, 2, 3, 5]])
    assert y.tolist() == weights.tolist() == [0, 2, 3, 5]
    with pytest.raises(ValueError, match="Only training batches"):
        passes(1, augment=True)


def test_training_batches_are_shuffled_turned_and_repeatable():
    epochs, turns = passes(20, seed=1, augment=True), set()
    for x, y, _ in epochs:
        assert sorted(y) == [0, 2, 3, 5]
        for image, i in zip(x, y, strict=True):
            views = [np.rot90(side, k) for side in (TILES[i], TILES[i, ::-1]) for k in range(4)]
            turns.add([np.array_equal(image, view) for view in views].index(True))
    assert len(turns) == 8
    assert len({tuple(y) for _, y, _ in epochs}) > 5
    np.testing.assert_equal(passes(2, seed=1, augment=True), epochs[:2])
