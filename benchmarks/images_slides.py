"""`predict` on a slide beside the bare encoder, its memory, and reading tiles beside OpenSlide.

Usage: python benchmarks/images_slides.py SLIDE [TILES [SIDE]]. A slide of TILES tissue tiles
(2,000) of SIDE pixels (224) is written from SLIDE's tissue, so give a small one, as OpenSlide's
CMU-1-Small-Region.svs. The defaults take about two minutes on two quiet cores.
"""

import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import openslide
import tensorflow as tf
import tifffile
from measuring import markdown

import oncozoo
from oncozoo.datasets import Cohort, Images
from oncozoo.datasets.images import Encoded, Slide
from oncozoo.layers.image_moments import StageMoments
from oncozoo.oracles.threads import CORES

COLUMNS = 40  # of tiles
BATCHES = (1, 4, 16, 64)  # of the bare encoder, which is given its quickest
TRIED_TILES = 64  # for each of those


def write_slide(path: Path, tiles: list[np.ndarray], count: int) -> Slide:
    """A compressed pyramid of so many tiles, in the 256-pixel blocks that scanners write."""
    side, stream = len(tiles[0]), cycle(tiles)
    pixels = np.vstack([np.hstack(list(islice(stream, COLUMNS))) for _ in range(count // COLUMNS)])
    layout = {"tile": (256, 256), "compression": "zlib", "resolutionunit": "CENTIMETER"}
    with tifffile.TiffWriter(path) as tiff:
        tiff.write(pixels, resolution=(2e4, 2e4), **layout)
        tiff.write(pixels[::16, ::16], subfiletype=1, **layout)
    return Slide(path, tile=side)


def small_model(slide: Slide) -> oncozoo.Model:
    """`auto`, trained on single tiles of that size with made-up labels."""
    pictures = tuple((Encoded(tile),) for tile in islice(slide.tiles(), 12))
    names = np.array([f"tile-{i}" for i in range(len(pictures))], object)
    cohort = Cohort({"slide": Images(pictures)}, names, names, np.arange(12) % 2, ("a", "b"))
    return oncozoo.train("auto", cohort, trials=1, verbose=False)


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def bare_encoder(tiles: list[np.ndarray], count: int) -> float:
    """The time of the backbone alone, on decoded tiles."""
    encode = tf.function(StageMoments(), autograph=False)
    ready = tf.constant(np.array(list(islice(cycle(tiles), max(BATCHES))), np.float32))

    def run(size: int, total: int) -> float:
        encode(batch := ready[:size])
        return seconds(lambda: [encode(batch).numpy() for _ in range(total // size)])

    size = min(BATCHES, key=lambda size: run(size, TRIED_TILES))
    return run(size, count) * count / (count // size * size)


def openslide_alone(slide: Slide) -> float:
    """The time to read every square as RGB pixels, with a thread for each core."""
    with openslide.OpenSlide(slide.path) as file, ThreadPoolExecutor(CORES) as pool:
        (width, height), side = file.dimensions, slide.tile
        corners = [(x, y) for y in range(0, height, side) for x in range(0, width, side)]

        def read(corner: tuple[int, int]) -> int:
            return np.asarray(file.read_region(corner, 0, (side, side)).convert("RGB")).size

        return seconds(lambda: sum(pool.map(read, corners)))


def resident_megabytes() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 2**20


def main(source: str, count: int = 2000, side: int = 224) -> None:
    tiles = [np.asarray(Encoded(tile).image()) for tile in Slide(Path(source), tile=side).tiles()]
    with tempfile.TemporaryDirectory() as folder:
        small = write_slide(Path(folder, "small.tif"), tiles, 3 * COLUMNS)
        large = write_slide(Path(folder, "large.tif"), tiles, count)
        model = small_model(small)
        model.predict(small.path)
        before = resident_megabytes()
        predicting = seconds(lambda: model.predict(large.path))
        growth = resident_megabytes() - before
        kept: list[int] = []
        reading = seconds(lambda: kept.extend(map(len, large.tiles())))
        peers = bare_encoder(tiles, len(kept)), openslide_alone(large)
    rows = [
        [name, f"{ours:.1f} s", f"{peer:.1f} s", f"{ours / peer:.2f}"]
        for name, ours, peer in zip(
            ("`predict`, beside the bare encoder", "Reading tiles, beside OpenSlide"),
            (predicting, reading),
            peers,
            strict=True,
        )
    ]
    markdown(
        f"{len(kept):,} tissue tiles of {side} pixels", ["Work", "Ours", "Peer", "Ratio"], rows
    )
    print(f"Memory grew by {growth:.0f} MB from a slide of {3 * COLUMNS} tiles to that one.")


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
