import io
from pathlib import Path

import numpy as np
import pytest
import tifffile
from image_tools import encoded, noise, pixels_of, wide_png
from PIL import Image
from pydicom import Dataset, uid
from pydicom.data import get_testdata_file
from pydicom.pixels import apply_modality_lut, apply_voi_lut, pixel_array

from oncozoo.datasets import InputError
from oncozoo.datasets.images import DicomFile, Encoded, is_image_source, pixels, read_images

COLOUR = noise(20, 31, 3)
GREY = COLOUR[..., 0]


def only_tile(picture):
    (tile,) = picture.tiles()
    return tile


def tiff(values, **options):
    tifffile.imwrite(buffer := io.BytesIO(), values, **options)
    return buffer.getvalue()


@pytest.mark.parametrize("format", ["PNG", "JPEG", "BMP"])
def test_common_formats_pass_through(format):
    data = encoded(COLOUR, format)
    assert only_tile(Encoded(data)) == data


def wide_files(wide):
    files = [tiff(wide), tiff(wide, byteorder=">"), tiff(wide, compression="zlib")]
    return files + ([wide_png(wide)] if wide.ndim == 3 else [encoded(wide), encoded(wide, "PPM")])


@pytest.mark.parametrize("values", [COLOUR, GREY], ids=["colour", "grey"])
def test_an_8_bit_image_saved_with_16_bits_keeps_its_pixels(values):
    for data in wide_files(values.astype(np.uint16) * 257):
        assert Encoded(data).digest() == Encoded(encoded(values)).digest()


@pytest.mark.parametrize("values", [COLOUR, GREY], ids=["colour", "grey"])
def test_12_bits_in_a_16_bit_file_keep_half_of_the_shades(values):
    for data in wide_files(values.astype(np.uint16) * 16):
        np.testing.assert_allclose(Encoded(data).image(), values / 2, atol=0.5)


@pytest.mark.parametrize("brightest", [1023, 1024, 4096, 65535])
def test_one_bright_pixel_changes_no_other(brightest):
    values = np.uint16([[0, 320, 640, 960, brightest]])
    assert np.asarray(Encoded(encoded(values)).image())[0, :4].tolist() == [0, 10, 20, 30]


@pytest.mark.parametrize("format", ["TIFF", "PPM", "BMP"])
def test_other_formats_become_png(format):
    tile = only_tile(Encoded(encoded(GREY, format)))
    assert tile.startswith(b"\x89PNG")
    np.testing.assert_array_equal(pixels_of(tile)[..., 1], GREY)


def test_floats_span_black_to_white():
    values = np.array([[-1, 0], [1, 3]], np.float32)
    assert np.asarray(Encoded(tiff(values)).image()).tolist() == [[0, 64], [128, 255]]


def test_transparent_parts_are_white():
    rgba = np.array([[[10, 20, 30, 255], [0, 0, 0, 0]]], np.uint8)
    assert np.asarray(Encoded(encoded(rgba)).image()).tolist() == [[[10, 20, 30], [255, 255, 255]]]


def test_a_stack_is_refused_but_a_thumbnail_is_not():
    def pages(second):
        return Encoded(
            encoded(GREY, "TIFF", save_all=True, append_images=[Image.fromarray(second)])
        )

    with pytest.raises(InputError, match="several pages"):
        pages(GREY).digest()
    np.testing.assert_array_equal(pages(GREY[:4, :4]).image(), GREY)


def test_too_many_pixels_are_refused(monkeypatch):
    monkeypatch.setattr(pixels, "MAX_PIXELS", 100)
    with pytest.raises(InputError, match=r"big\.png.*31 x 20 pixels pass the limit"):
        Encoded(encoded(GREY), "big.png").digest()


def write_dicom(path, values, photometric="MONOCHROME2", **fields):
    header = Dataset()
    header.SOPClassUID = "1.2.840.10008.5.1.4.1.1.7"
    header.set_pixel_data(values, photometric, 8 * values.itemsize)
    header.update(fields)
    header.save_as(path, enforce_file_format=True)
    return header


RAMP = np.arange(0, 4000, 10, dtype=np.uint16).reshape(20, 20)


@pytest.mark.parametrize("function", ["LINEAR", "LINEAR_EXACT", "SIGMOID"])
def test_dicom_rescale_and_window_match_pydicom(tmp_path, function):
    fields = {"RescaleSlope": 2, "RescaleIntercept": -1000, "VOILUTFunction": function}
    fields |= {"WindowCenter": [900, 0], "WindowWidth": [1500, 10]}
    header = write_dicom(tmp_path / "a.dcm", RAMP, **fields)
    shown = apply_voi_lut(apply_modality_lut(RAMP, header), header)
    expected = (shown + 1000) / (2 * 65535) * 255  # pydicom's range is that of the rescaled type
    np.testing.assert_allclose(DicomFile(tmp_path / "a.dcm").image(), expected, atol=0.51)


def test_dicom_lookup_table(tmp_path):
    table = Dataset()
    table.add_new("LUTDescriptor", "US", [4, 10, 8])
    table.add_new("LUTData", "US", [0, 7, 90, 255])
    write_dicom(tmp_path / "a.dcm", np.uint16([[0, 11], [12, 99]]), VOILUTSequence=[table])
    assert np.asarray(DicomFile(tmp_path / "a.dcm").image()).tolist() == [[0, 7], [90, 255]]


def test_monochrome1_is_inverted_and_the_header_gives_the_patient(tmp_path):
    write_dicom(tmp_path / "IM0001", RAMP, PatientID="p7")
    write_dicom(tmp_path / "1.2.840.2", RAMP, "MONOCHROME1", PatientID="p7")
    assert is_image_source(tmp_path)
    folder = read_images(tmp_path)
    negative, positive = (pixels_of(only_tile(picture)) for picture in folder.pictures)
    assert (positive[0, 0, 0], positive[-1, -1, 0]) == (0, 255)
    np.testing.assert_array_equal(negative, 255 - positive)
    assert folder.ids == ("1.2.840.2", "IM0001")
    assert folder.patients == ("p7", "p7")


@pytest.mark.parametrize("syntax", [uid.JPEGLSLossless, uid.JPEG2000Lossless, uid.RLELossless])
def test_compressed_dicom_gives_the_same_pixels(tmp_path, syntax):
    header = write_dicom(tmp_path / "plain.dcm", np.tile(RAMP, (2, 2)))
    header.compress(syntax)
    header.save_as(tmp_path / "packed.dcm")
    packed, plain = read_images(tmp_path).pictures
    assert packed.digest() == plain.digest()


@pytest.mark.parametrize(
    ("name", "size"),
    [("SC_rgb_jpeg_gdcm.dcm", (100, 100)), ("JPGExtended.dcm", (256, 1024))],
    ids=["JPEG Lossless", "12-bit JPEG"],
)
def test_the_dicom_extra_decodes_what_pillow_cannot(name, size):
    image = DicomFile(Path(get_testdata_file(name, download=False))).image()
    assert image.size == size
    assert np.ptp(image) == 255


def test_ordinary_jpeg_in_dicom_gives_the_pixels_of_pillow():
    path = Path(get_testdata_file("SC_rgb_jpeg_lossy_gdcm.dcm", download=False))
    expected = pixel_array(path, decoding_plugin="pillow")
    np.testing.assert_array_equal(DicomFile(path).image(), expected)


def test_several_frames_are_refused(tmp_path):
    write_dicom(tmp_path / "a.dcm", np.stack([RAMP] * 2))
    with pytest.raises(InputError, match=r"a\.dcm.*2 frames"):
        read_images(tmp_path)
