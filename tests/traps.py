"""Random cohorts with random labels, written to files with traps under random names."""

import string
from dataclasses import dataclass

import numpy as np
import pandas as pd

TRAPS = ("row numbers", "replicates", "codes", "stems", "serial", "second time")


@dataclass
class Trapped:
    """The call that reads the files, and the truth about them."""

    data: object
    options: dict
    truth: pd.DataFrame  # each row's patient and label, by `profile_keys`
    genes: list


def random_name(rng):
    letters = "".join(rng.choice(list("bcdfghjkmqvwxz"), rng.integers(3, 7)))
    return rng.choice([letters, letters.title(), f"{letters} {letters[::-1]}", f"{letters}_nr"])


def random_codes(rng, count):
    """Different codes in one of the styles that laboratories use."""
    style = rng.integers(5)
    numbers = rng.choice(count * (1 if style == 0 else 1000), count, replace=False)
    if style == 2:
        return ["".join(rng.choice(list(string.ascii_uppercase), 7)) for _ in range(count)]
    forms = {0: "{}", 1: "7{:07}", 3: "K{:06}", 4: "LAB-{:06}"}
    return [forms[style].format(number + 1) for number in numbers]


def write_trapped(folder, seed, traps=None, survival=None, patients=None):
    rng = np.random.default_rng(seed)
    traps = {trap for trap in TRAPS if rng.random() < 0.5} if traps is None else set(traps)
    survival = "second time" in traps if survival is None else survival
    count, width = patients or rng.integers(30, 80), rng.integers(40, 120)
    repeats = np.ones(count, int)
    if traps & {"replicates", "codes", "stems"}:
        repeats = rng.integers(1, 5, count) if rng.random() < 0.5 else repeats * rng.integers(2, 5)
    status = np.sort(np.arange(count) % 2)  # the file is sorted by class
    months = rng.exponential(40, count).round(1) + 0.1
    owner = np.repeat(np.arange(count), repeats)
    # A patient's samples are alike. Only replicates are so alike that this alone finds them.
    noise = 0.25 if "replicates" in traps else 1.0
    values = rng.normal(size=(count, width))[owner] + noise * rng.normal(size=(len(owner), width))
    genes = [f"G{i}" for i in range(width)]
    table = pd.DataFrame(values.round(3), columns=genes)
    samples = random_codes(rng, len(owner))
    while samples[0].isdigit() and int(max(samples, key=int)) <= len(owner):
        samples = random_codes(rng, len(owner))  # nothing tells such IDs from row numbers
    if "stems" in traps:
        form = rng.choice(["P{}{}", "case{:03}_{}", "M-{}-{}"])
        numbers = rng.permutation(count) + 1
        within = np.arange(len(owner)) - np.searchsorted(owner, owner)
        samples = [form.format(numbers[o], "abcd"[i]) for o, i in zip(owner, within, strict=True)]

    def add(values):
        table.insert(rng.choice([0, table.shape[1]]), f"{random_name(rng)}{table.shape[1]}", values)

    if "codes" in traps:
        add(np.array(random_codes(rng, count))[owner])
    if "serial" in traps:
        add(rng.integers(1, 5000) + np.arange(len(owner)))
    if survival and "second time" in traps:
        earlier = np.where(rng.random(count) < 0.5, 1, rng.uniform(0.4, 1, count))
        add((months * earlier * rng.choice([1, 30.44, 1 / 12])).round(2)[owner])
    id_title = rng.choice(["sample", random_name(rng)])
    table.insert(0, id_title, samples)
    outcome = pd.DataFrame({id_title: samples, "y": status[owner]})
    options = {"label": "y"}
    if survival:
        outcome["t"], options["time"] = months[owner], "t:months"
        table["y"], table["t"] = outcome["y"], outcome["t"]
    numbered = "row numbers" in traps
    if rng.random() < 0.5:
        table = table.sample(frac=1, random_state=seed)
        table = table.reset_index(drop=True) if rng.random() < 0.5 else table
    index_title = rng.choice(["", random_name(rng)])
    table.to_csv(folder / "data.csv", index=numbered, index_label=index_title)
    if not survival:
        outcome = outcome.sample(frac=1, random_state=seed + 1).reset_index(drop=True)
        options["labels"] = folder / "labels.csv"
        outcome.to_csv(options["labels"], index=numbered, index_label=index_title)
    truth = pd.DataFrame({"patient": owner, "label": status[owner]}, profile_keys(values.round(3)))
    return Trapped(folder / "data.csv", options, truth, genes)


def profile_keys(values):
    """Names for rows that do not depend on which column was taken for their IDs."""
    return [row.tobytes().hex() for row in values[:, :4].astype(np.float32)]
