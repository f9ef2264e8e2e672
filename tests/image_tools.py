"""Images for tests, made from a seed."""

import io
import struct
import zlib

import numpy as np
from PIL import Image


def noise(*shape, seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape, dtype=np.uint8)


def tissue(height=64, width=64, seed=0, grain=4):
    """Smooth pink blotches, about `grain` pixels across."""
    coarse = noise(-(-height // grain), -(-width // grain), 3, seed=seed) // 3 + np.uint8(
        [150, 50, 130]
    )
    return np.asarray(Image.fromarray(coarse).resize((width, height), Image.Resampling.BICUBIC))


def encoded(pixels, format="PNG", **options):
    image = pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)
    image.save(buffer := io.BytesIO(), format, **options)
    return buffer.getvalue()


def pixels_of(data):
    return np.asarray(Image.open(io.BytesIO(data)).convert("RGB"))


def write(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **options)
    return path


def wide_png(values):
    """16-bit RGB, which Pillow cannot write."""

    def chunk(kind, body):
        return (
            struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        )

    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in values)
    header = struct.pack(">IIBBBBB", values.shape[1], values.shape[0], 16, 2, 0, 0, 0)
    parts = chunk(b"IHDR", header), chunk(b"IDAT", zlib.compress(rows)), chunk(b"IEND", b"")
    return b"\x89PNG\r\n\x1a\n" + b"".join(parts)


def write_slide(path, pixels, mpp=0.5, levels=(1,)):
    """A tiled TIFF with a level for each of these downsamples."""
    import tifffile

    with tifffile.TiffWriter(path) as tiff:
        for step in levels:
            tiff.write(
                pixels[::step, ::step],
                tile=(64, 64),
                photometric="rgb",
                subfiletype=int(step > 1),
                resolution=(1e4 / mpp / step,) * 2 if mpp else (72, 72),
                resolutionunit="CENTIMETER" if mpp else "INCH",
                metadata=None,
            )
    return path


def section(rows, columns, side=64, seed=0):
    """Glass of so many tiles, with sharp tissue on all but its outer ones."""
    pixels = noise(rows * side, columns * side, 3, seed=seed) // 64 + np.uint8(240)
    pixels[side:-side, side:-side] = tissue((rows - 2) * side, (columns - 2) * side, seed, grain=2)
    return pixels


def film(seed, lesion=None, side=256):
    """A grey breast on black beside a burnt-in label, with a bright mass at (x, y, radius)."""
    y, x = np.mgrid[:side, :side]
    shades = 90 + tissue(side, side, seed, grain=6)[..., 1].astype(float) / 3
    if lesion:
        shades += 90 * (np.hypot(x - lesion[0], y - lesion[1]) < lesion[2])
    shades *= np.hypot(x, y - side / 2) < 0.5 * side
    shades[: side // 5, -side // 5 :] = 255
    return shades.astype(np.uint8)
