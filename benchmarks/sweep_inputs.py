"""Made-up cohorts, written as the files that users bring."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image


def expression(patients: int, genes: int) -> pd.DataFrame:
    """Correlated values from 0 to 10, in which twenty genes tell odd patients from even ones."""
    rng = np.random.default_rng([patients, genes])
    x = rng.standard_normal((patients, genes), np.float32)
    x += rng.normal(size=(patients, 8)).astype("f") @ rng.normal(0, 0.2, (8, genes)).astype("f")
    x[1::2, :20] += 0.4
    samples = pd.Index([f"S{i}" for i in range(patients)], name="sample")
    return pd.DataFrame((x + 5).clip(0, 9.99).round(3), samples, [f"G{i}" for i in range(genes)])


def labels(table: pd.DataFrame) -> pd.Series:
    return pd.Series(np.resize(["no", "yes"], len(table)), table.index, name="label")


def text(table: pd.DataFrame, corner: str, separator: str = "\t", note: str = "") -> bytes:
    """Many times as fast as `to_csv`, since every value has the form 0.000."""
    cells = np.array([f"{separator}{i / 1000:.3f}" for i in range(10_000)], "S6")
    values = cells[np.rint(1000 * np.ascontiguousarray(table)).astype(int)]
    rows = (f"{n}{note}".encode() + v.tobytes() for n, v in zip(table.index, values, strict=True))
    return b"\n".join([separator.join([corner, *table.columns]).encode(), *rows, b""])


def write_table(kind: str, table: pd.DataFrame, folder: Path) -> tuple[Path, Path]:
    """The table in one format, and the file of its labels."""
    folder.mkdir(parents=True)
    path, (patients, genes) = folder / f"table.{kind}", table.shape
    labels(table).to_csv(folder / "labels.csv")
    match kind:
        case "csv":
            path.write_bytes(text(table, "sample", ","))
        case "xena.gz":
            path.write_bytes(gzip.compress(text(table.T, "sample"), 1))
        case "geo":
            head = "\t".join(['!Series_title\t"Made up"\n!Sample_geo_accession', *table.index])
            begin, end = f"{head}\n!series_matrix_table_begin\n", b"!series_matrix_table_end\n"
            path.write_bytes(begin.encode() + text(table.T, "ID_REF") + end)
        case "gct":
            body = text(table.T, "Name\tDescription", note="\tna")
            path.write_bytes(f"#1.2\n{genes}\t{patients}\n".encode() + body)
        case "cbioportal":
            path.write_bytes(text(table.T, "Hugo_Symbol\tEntrez_Gene_Id", note="\t1"))
        case "parquet":
            table.to_parquet(path)
        case "xlsx":
            table.to_excel(path)
    return path, folder / "labels.csv"


def tissue(seed: int, height: int, width: int) -> Image.Image:
    """Pink blotches, which are a little finer for odd seeds."""
    grain = 8 - seed % 2
    coarse = np.random.default_rng(seed).integers(0, 85, (height // grain, width // grain, 3))
    return Image.fromarray(np.uint8(coarse + np.array([150, 50, 130]))).resize((width, height))


def write_images(kind: str, count: int, side: int, folder: Path) -> Path:
    """A sub-folder for each class. For "slide", two slides with `count` tiles between them."""
    for i in range(2 if kind == "slide" else count):
        (own := folder / ("no", "yes")[i % 2]).mkdir(parents=True, exist_ok=True)
        if kind == "slide":
            _write_slide(own / f"slide{i}.tif", tissue(i, count // 20 * side, 10 * side))
        elif kind == "dcm":
            _write_dicom(own / f"film{i}.dcm", tissue(i, side, side))
        else:
            tissue(i, side, side).save(own / f"tile{i}.{kind}", compress_level=1)
    return folder


def _write_slide(path: Path, image: Image.Image) -> None:
    import tifffile

    settings = {"resolution": (2e4, 2e4), "resolutionunit": "CENTIMETER", "tile": (256, 256)}
    with tifffile.TiffWriter(path) as tiff:
        tiff.write(np.asarray(image), **settings)
        tiff.write(np.asarray(image.reduce(16)), subfiletype=1, **settings)


def _write_dicom(path: Path, image: Image.Image) -> None:
    from pydicom import Dataset

    film = Dataset()
    film.SOPClassUID = "1.2.840.10008.5.1.4.1.1.7"
    film.set_pixel_data(np.asarray(image.convert("L"), np.uint16) * 16, "MONOCHROME2", 12)
    film.save_as(path, enforce_file_format=True)
