"""A DICOM image as a viewer shows it: rescaled, windowed, and with white as the high end."""

from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from oncozoo.datasets.images.pixels import check_size, stretch


def is_dicom(path: Path) -> bool:
    """By content, since scanners name their files freely."""
    with path.open("rb") as file:
        return file.read(132)[128:] == b"DICM" and path.name.upper() != "DICOMDIR"


def patient_id(path: Path) -> str:
    """The header's patient, or ""."""
    return str(_read(path, stop_before_pixels=True).get("PatientID") or "").strip()


def decode(path: Path) -> Image.Image:
    """8-bit grey or RGB pixels."""
    header = _read(path)
    from pydicom.pixels import apply_color_lut, apply_modality_lut
    from pydicom.uid import JPEGBaseline8Bit

    if "Rows" not in header:
        raise ValueError("it holds no pixels")
    if int(header.get("NumberOfFrames") or 1) > 1:
        raise ValueError(f"it holds {header.NumberOfFrames} frames; save each frame as a file")
    check_size(header.Columns, header.Rows)
    if header.file_meta.get("TransferSyntaxUID") == JPEGBaseline8Bit:
        # Decoders differ by a shade or two, and Pillow's gives the pixels of a JPEG file.
        header.pixel_array_options(decoding_plugin="pillow")
    values = header.pixel_array
    if header.PhotometricInterpretation == "PALETTE COLOR":
        values = apply_color_lut(values, header)[..., :3]
    if values.ndim == 3:
        return Image.fromarray(values if values.dtype == np.uint8 else stretch(values))
    grey = _window(apply_modality_lut(values, header), header)
    return Image.fromarray(
        255 - grey if header.PhotometricInterpretation == "MONOCHROME1" else grey
    )


def _read(path: Path, **options: Any) -> Any:
    try:
        import pydicom
    except ImportError:
        raise ValueError("DICOM needs the extra 'dicom' (pip install 'oncozoo[dicom]')") from None
    return pydicom.dcmread(path, force=True, **options)


def _window(values: np.ndarray, header: Any) -> np.ndarray:
    """The file's first lookup table or window (DICOM PS3.3 C.11.2), or else the whole range."""
    from pydicom import Dataset
    from pydicom.pixels.processing import apply_voi, apply_windowing

    if header.get("VOILUTSequence"):
        white = 2 ** header.VOILUTSequence[0].LUTDescriptor[2] - 1
        shades = apply_voi(np.rint(values).astype(np.int64), header) * (255 / white)
    elif header.get("WindowCenter") is not None and header.get("WindowWidth"):
        # pydicom spreads a window over the range of the header's pixels, so it is told of 8 bits.
        screen = Dataset()
        screen.PhotometricInterpretation = "MONOCHROME2"
        screen.BitsStored, screen.PixelRepresentation = 8, 0
        screen.WindowCenter, screen.WindowWidth = header.WindowCenter, header.WindowWidth
        screen.VOILUTFunction = header.get("VOILUTFunction") or "LINEAR"
        with np.errstate(over="ignore"):  # far below a sigmoid window
            shades = apply_windowing(values, screen)
    else:
        return stretch(values)
    return np.rint(np.clip(shades, 0, 255)).astype(np.uint8)
