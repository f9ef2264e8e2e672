"""The sweep's readers. Ours also join labels, screen columns and hash images; the peers do not."""

import os
import shutil
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import openslide
import pandas as pd
import pydicom
from measuring import Cost, apart, cost, markdown
from PIL import Image
from pyarrow import csv
from sweep_inputs import expression, write_images, write_table

from oncozoo.datasets import read

# Format, small (patients, genes), large.
TABLES = [
    ("csv", (500, 5000), (5000, 5000)),
    ("csv", (500, 5000), (500, 50_000)),
    *((kind, (500, 5000), (500, 50_000)) for kind in ("xena.gz", "geo", "gct", "cbioportal")),
    ("parquet", (500, 5000), (5000, 5000)),
    ("xlsx", (100, 500), (1000, 500)),
]
# Format, small count, side.
IMAGES = [("png", 100, 448), ("jpg", 100, 448), ("dcm", 20, 1024), ("slide", 40, 448)]
SKIPPED = {"geo": 3, "gct": 2}  # lines above the header
NAMES = {"gct": 2, "cbioportal": 2}  # columns before the values


def with_pandas(kind: str, path: Path) -> np.ndarray:
    if kind in ("parquet", "xlsx"):
        table = pd.read_parquet(path) if kind == "parquet" else pd.read_excel(path, index_col=0)
        return table.to_numpy(np.float32)
    layout = {"sep": "," if kind == "csv" else "\t", "skiprows": SKIPPED.get(kind), "comment": "!"}
    table = pd.read_csv(path, index_col=list(range(NAMES.get(kind, 1))), **layout)
    return table.to_numpy(np.float32)


def with_arrow(kind: str, path: Path) -> np.ndarray:
    reading = csv.ReadOptions(skip_rows=SKIPPED.get(kind, 0), block_size=2**24)
    parsing = csv.ParseOptions(
        delimiter="," if kind == "csv" else "\t", invalid_row_handler=lambda _: "skip"
    )
    columns = csv.read_csv(path, reading, parsing).columns[NAMES.get(kind, 1) :]
    return np.array([column.to_numpy() for column in columns], np.float32)


def our_images(kind: str, folder: Path) -> None:
    """Reading decodes each image once. A slide's tiles wait until they are asked for."""
    (images,) = read(folder).modalities.values()
    if kind == "slide":
        assert sum(1 for (slide,) in images.pictures for _ in slide.tiles())


def their_images(kind: str, folder: Path) -> None:
    """To 8-bit pixels, with a thread for each core."""

    def decode(path: Path) -> None:
        if kind == "dcm":
            values = pydicom.pixels.pixel_array(path).astype(np.float32)
            np.uint8((values - values.min()) * (255 / np.ptp(values)))
        elif kind == "slide":
            with openslide.OpenSlide(path) as slide:
                for x, y in np.ndindex(*np.floor_divide(slide.dimensions, 448)):
                    slide.read_region((448 * x, 448 * y), 0, (448, 448)).convert("RGB")
        else:
            Image.open(path).load()

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(decode, folder.glob("*/*")))


def best(work: Callable[[], object]) -> Cost:
    """The memory of a first reading, and the time of the fastest of three."""
    first = cost(work)
    return first._replace(seconds=min(first.seconds, *(cost(work).seconds for _ in range(2))))


def row(name: str, small: tuple[Cost, ...], large: tuple[Cost, ...], peer: str) -> list[object]:
    ratios = [theirs.seconds / ours.seconds for ours, theirs in (small, large)]
    leads = ", ".join(f"{ratio:.1f}x" for ratio in ratios)
    return [name, small[0], large[0], peer, small[1], large[1], leads]


def tables(folder: Path) -> Iterator[list[object]]:
    for kind, *sizes in TABLES:
        found = []
        for size in sizes:
            path, labels = write_table(kind, expression(*size), folder)
            peers = {"pandas": with_pandas}
            peers |= {} if kind in ("parquet", "xlsx") else {"Arrow": with_arrow}
            costs = {name: apart(best, partial(peer, kind, path)) for name, peer in peers.items()}
            found.append((apart(best, partial(read, path, labels=labels)), min(costs.values())))
            shutil.rmtree(folder)
        shapes = " to ".join(f"{patients:,} x {genes:,}" for patients, genes in sizes)
        yield row(f"{kind}, {shapes}", *found, min(costs, key=costs.__getitem__))


def images(folder: Path) -> Iterator[list[object]]:
    for kind, count, side in IMAGES:
        found = []
        for size in (count, 10 * count):
            write_images(kind, size, side, folder)
            readers = (partial(own, kind, folder) for own in (our_images, their_images))
            found.append(tuple(apart(best, reader) for reader in readers))
            shutil.rmtree(folder)
        peer = {"dcm": "pydicom", "slide": "OpenSlide"}.get(kind, "Pillow")
        yield row(f"{kind}, {count} to {10 * count:,} of {side} px", *found, peer)


def report(folder: Path) -> None:
    head = ["Input", "Small", "Large", "Fastest peer", "Small", "Large", "Our speed"]
    for title, rows in (("Reading tables", tables), ("Reading images", images)):
        markdown(title, head, rows(folder / "input"))
