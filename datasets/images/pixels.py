"""Image files of any depth and mode as 8-bit pixels, by the rules that the served model follows."""

import io
import sys
import warnings

import numpy as np
from PIL import Image

MAX_PIXELS = 80_000_000  # 240 MB of RGB; the largest mammograms have about 35 million
FORMATS = ("PNG", "JPEG", "BMP", "TIFF", "PPM")
# A 16-bit file does not say whether it holds 12, 14 or 16 bits, and its largest value is no proof.
# So one fixed curve, straight between those depths, leaves each of them enough of the 256 shades.
SHADES = np.rint(np.interp(range(2**16), (0, 2**12, 2**14, 2**16), (0, 128, 168, 255))).astype(
    np.uint8
)
WIDENED = 257  # an 8-bit image that is saved with 16 bits has every value multiplied by this


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise ValueError(
            f"its {width:,} x {height:,} pixels pass the limit of {MAX_PIXELS:,}; "
            "a whole slide must be in a tiled format, and needs the extra 'slides'"
        )


def open_image(data: bytes) -> Image.Image:
    """The image with only its header read."""
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            image = Image.open(io.BytesIO(data), formats=FORMATS)
    except Image.UnidentifiedImageError:
        raise ValueError("it is not a PNG, JPEG, BMP, TIFF or PGM image") from None
    check_size(*image.size)
    return image


def decode(data: bytes) -> Image.Image:
    """8-bit grey or RGB pixels, with transparent parts white."""
    image = open_image(data)
    if image.format == "TIFF" and _is_stack(image):
        raise ValueError("it is a stack of several pages; save each page as a file")
    if image.mode in ("RGB", "RGBA") and ";16" in _raw_mode(image):
        wide = np.asarray(image).astype(np.uint16) << 8 | _low_bytes(data)
        alpha = (wide[..., 3:] >> 8).astype(np.uint8)
        image = Image.fromarray(np.dstack([_narrow(wide[..., :3]), alpha]))
    elif image.mode.startswith(("I", "F")):
        values = np.asarray(image)
        fits = image.mode != "F" and values.min() >= 0 and values.max() < 2**16
        image = Image.fromarray(_narrow(values) if fits else stretch(values))
    if image.mode in ("RGBA", "LA", "PA") or (image.mode == "P" and image.has_transparency_data):
        return on_white(image)
    image.load()
    return image if image.mode in ("L", "RGB") else image.convert("RGB")


def on_white(image: Image.Image) -> Image.Image:
    image = image if image.mode == "RGBA" else image.convert("RGBA")
    if image.getchannel("A").getextrema() != (255, 255):
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image)
    return image.convert("RGB")


def stretch(values: np.ndarray) -> np.ndarray:
    """Values of no stated range, spread from black to white."""
    integers, values = values.dtype.kind in "iu", values.astype(np.float32)
    if not integers:
        np.nan_to_num(values, copy=False, posinf=0, neginf=0)
    values -= values.min()
    values *= 255 / (values.max() or 1)
    return np.rint(values, out=values).astype(np.uint8)


def to_bytes(image: Image.Image) -> bytes:
    """The servable form that is quickest to write, without compression: it never reaches a disk."""
    buffer = io.BytesIO()
    image.info = {}
    image.save(buffer, "BMP" if image.mode == "RGB" else "PNG", compress_level=0)
    return buffer.getvalue()


def is_servable(data: bytes) -> bool:
    """Whether a served model decodes these bytes itself. Of BMP it knows plain 24-bit only."""
    image = open_image(data)
    if image.format != "BMP":
        return image.format in ("PNG", "JPEG", "MPO")
    rows = (3 * image.width + 3) // 4 * 4 * image.height
    plain = _raw_mode(image) == "BGR" and data[14] >= 40
    return plain and len(data) == image.tile[0].offset + rows  # type: ignore[attr-defined]


def _narrow(values: np.ndarray) -> np.ndarray:
    """16-bit values as 8-bit shades."""
    return SHADES[values] if (values % WIDENED).any() else (values // WIDENED).astype(np.uint8)


def _raw_mode(image: Image.Image) -> str:
    args = image.tile[0].args  # type: ignore[attr-defined]
    return args if isinstance(args, str) else args[0]


def _low_bytes(data: bytes) -> np.ndarray:
    """Pillow keeps only the high byte of 16-bit colour. Told the other byte order, the low one."""
    image = open_image(data)
    mode = _raw_mode(image)
    order = sys.byteorder[0].upper() if mode.endswith("N") else mode[-1]
    swapped = mode[:-1] + ("B" if order == "L" else "L")
    image.tile = [  # type: ignore[attr-defined]
        tile._replace(args=swapped if isinstance(tile.args, str) else (swapped, *tile.args[1:]))
        for tile in image.tile  # type: ignore[attr-defined]
    ]
    return np.asarray(image)


def _is_stack(image: Image.Image) -> bool:
    """Whether a second page is as large as the first, and so no thumbnail."""
    if not getattr(image, "is_animated", False):
        return False
    size = image.size
    image.seek(1)
    stack = image.size == size
    image.seek(0)
    return stack
