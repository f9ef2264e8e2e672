"""Peak memory and time of `oncozoo predict` on a slide, and on ones many times as large.

Usage: python benchmarks/images_slides.py MODEL SLIDE. All are written again as tiled TIFFs from
SLIDE's pixels, so give a small one, such as OpenSlide's CMU-1-Small-Region.svs.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import openslide
import tifffile
from measuring import TOOL, command, markdown

from oncozoo.datasets.images import Slide


def enlarge(source: str, times: int, path: Path) -> int:
    """Writes the slide's pixels so many times over, and returns the number of tissue tiles."""
    with openslide.OpenSlide(source) as slide:
        pixels = np.asarray(slide.read_region((0, 0), 0, slide.dimensions).convert("RGB"))
    size = {"resolution": (2e4, 2e4), "resolutionunit": "CENTIMETER", "tile": (256, 256)}
    pixels = np.tile(pixels, (times, 1, 1))
    with tifffile.TiffWriter(path) as tiff:
        tiff.write(pixels, **size)
        tiff.write(pixels[::16, ::16], subfiletype=1, **size)
    return sum(1 for _ in Slide(path).tiles())


def main(model: str, source: str) -> None:
    rows = []
    for times in (1, 10, 40):
        with tempfile.TemporaryDirectory() as folder:
            tiles = enlarge(source, times, path := Path(folder, "slide.tif"))
            rows.append([f"{times}x", tiles, command(*TOOL, "predict", model, "--data", path)])
    markdown("Predicting one slide", ["Size", "Tissue tiles", "Cost"], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
