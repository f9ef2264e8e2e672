"""A run's model/ and serving/ folders hold nothing of a single patient."""

import json
import zipfile

import cohorts
import numpy as np

import oncozoo
from oncozoo.datasets import Table


def test_no_name_or_value_of_a_patient_is_in_the_saved_files(tmp_path):
    rng, patient = np.random.default_rng(0), np.arange(120) // 4
    y, first, second = patient % 2, 71.8125, 13.4375
    x = rng.normal(size=(120, 9)) + y[:, None]
    x[:, 0] = np.select([patient == 0, patient == 1], [first, second], np.nan)
    x[:, 1] = np.where(patient == 2, 57.3125, 0)
    x[:, 2] = np.where(patient == 3, rng.normal(40, 5, 120), np.nan)
    text = np.array([[f"surname{p}", f"stage{p % 3}"] for p in patient], object)
    table = Table(np.float32(x), tuple("abcdefghi"), text, ("name", "stage"))
    # Only the first four patients are declared. For the others, only the name repeats.
    groups = np.where(patient < 4, patient, 4 + np.arange(120))
    cohort = cohorts.of_arrays(y, groups=groups, clinical=table)
    oncozoo.fit("auto", cohort, tmp_path, folds=2, trials=1, verbose=False)

    files = [path for name in ("model", "serving") for path in (tmp_path / name).rglob("*")]
    saved = b"".join(path.read_bytes() for path in files if path.is_file())
    with zipfile.ZipFile(tmp_path / "model" / "model.keras") as archive:
        saved += b"".join(map(archive.read, archive.namelist()))
    assert b"stage1" in saved
    assert b"surname" not in saved

    numbers = [weight.ravel() for weight in oncozoo.load(tmp_path).keras.get_weights()]
    manifest = (tmp_path / "model" / "manifest.json").read_text()
    json.loads(manifest, parse_float=lambda number: numbers.append([float(number)]))
    numbers = np.concatenate(numbers)
    assert np.isclose(numbers, x[:, 3].mean(), rtol=1e-6).any()
    for secret in [first, second, 57.3125, *np.nanmean(x[:, :3], 0), *np.nanstd(x[:, :3], 0)]:
        assert not np.isclose(numbers, secret, rtol=1e-6).any()
        assert np.float32(secret).tobytes() not in saved
