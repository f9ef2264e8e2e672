import numpy as np
import pytest
import tifffile
from image_tools import pixels_of, tissue, write, write_slide
from pydicom import Dataset, uid

from oncozoo.datasets import Images, InputError
from oncozoo.datasets.images import ImageFile, Slide, is_image_source, read_images
from oncozoo.datasets.images.files import find_pictures, visible_files
from oncozoo.datasets.images.views import for_training

TISSUE = tissue(128, 128, grain=16)


def glass(*places):
    pixels = np.full((384, 512, 3), 243, np.uint8)
    pixels[:, :32] = 0  # outside the scan
    for row, column in places:
        pixels[128 * row : 128 * row + 128, 128 * column : 128 * column + 128] = TISSUE
    return pixels


@pytest.mark.parametrize("levels", [(1, 4), (1, 2, 8)])
def test_only_tissue_is_tiled_at_the_stated_resolution(tmp_path, levels):
    path = write_slide(tmp_path / "a.tif", glass((0, 1), (2, 3)), 0.25, levels)
    (slide,) = read_images(path, mpp=0.5, tile=64).pictures
    tiles = [pixels_of(tile) for tile in slide.tiles()]
    assert [tile.shape for tile in tiles] == [(64, 64, 3)] * 2
    assert np.abs(tiles[1].astype(int) - TISSUE[::2, ::2]).mean() < 2
    assert len(list(Slide(path, 0.25, 64).tiles())) == 8
    assert Slide(path, 0.25, 64).digest() != slide.digest()


def test_a_slide_without_a_resolution_keeps_its_own(tmp_path):
    folder = read_images(write_slide(tmp_path / "a.tif", glass((1, 1)), None, (1, 4)), tile=128)
    np.testing.assert_array_equal(pixels_of(next(folder.pictures[0].tiles())), TISSUE)
    assert "state no resolution" in folder.notes[-1]


def test_a_small_tiled_tiff_is_one_image(tmp_path):
    assert isinstance(read_images(write_slide(tmp_path / "a.tif", TISSUE)).pictures[0], ImageFile)


def test_an_empty_slide_is_named(tmp_path):
    with pytest.raises(InputError, match=r"empty\.tif.*holds tissue"):
        path = write_slide(tmp_path / "empty.tif", glass(), levels=(1, 4))
        for_training(Images((read_images(path, tile=64).pictures,)))


def test_a_scanner_s_slide(shared):
    (slide,) = read_images(shared / "formats" / "CMU-1-Small-Region.svs").pictures
    assert slide.scanned_mpp == 0.499
    assert 8 <= len(list(slide.tiles())) <= 16  # of 24 places; the section covers about half


@pytest.mark.parametrize("name", ["a.btf", "a.ome.tiff", "a"])
def test_a_slide_may_have_any_suffix(tmp_path, name):
    write_slide(tmp_path / "a.tif", glass((1, 1)), levels=(1, 4)).rename(tmp_path / name)
    assert is_image_source(tmp_path / name)
    assert [type(picture) for picture in read_images(tmp_path, tile=128).pictures] == [Slide]


@pytest.mark.parametrize("mpp", [0.5, None])
def test_a_small_ome_pyramid_is_a_slide(tmp_path, mpp):
    pixels = tissue(1024, 1024)
    scale = {"resolution": (1e4 / mpp,) * 2, "resolutionunit": "CENTIMETER"} if mpp else {}
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as tiff:
        tiff.write(pixels, subifds=1, tile=(256, 256), **scale)
        tiff.write(pixels[::2, ::2], subfiletype=1, tile=(256, 256))
    assert len(list(read_images(tmp_path).pictures[0].tiles())) == 4


def test_a_slide_s_companion_files_are_no_samples(tmp_path):
    for name in ("a.jpg", "a_map.jpg", "b/preview.jpg", "field.jpg"):
        write(tmp_path / name, TISSUE)
    (tmp_path / "a.vms").write_text(
        "[Virtual Microscope Specimen]\r\nNoLayers=1\r\nImageFile=a.jpg\r\nMapFile=a_map.jpg\r\n"
    )
    for name in ("b.mrxs", "b/Data0000.dat"):
        (tmp_path / name).write_bytes(b"")
    pictures, notes = find_pictures(list(visible_files(tmp_path)), 0.5, 448)
    assert [picture.name for picture in pictures] == ["a.vms", "b.mrxs", "field.jpg"]
    assert notes == ["Read 4 files as parts of slides."]


def write_dicom_level(path, pixels, kind):
    header = Dataset()
    header.SOPClassUID = "1.2.840.10008.5.1.4.1.1.77.1.6"
    header.set_pixel_data(pixels, "RGB", 8)
    header.ImageType = ["ORIGINAL" if kind == "NONE" else "DERIVED", "PRIMARY", "VOLUME", kind]
    header.SeriesInstanceUID, header.PatientID = "1.2.3", "p7"
    header.TotalPixelMatrixRows, header.TotalPixelMatrixColumns = pixels.shape[:2]
    header.NumberOfFrames, header.DimensionOrganizationType = 1, "TILED_FULL"
    header.ensure_file_meta()
    header.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    header.save_as(path, enforce_file_format=True)


def test_the_levels_of_a_dicom_slide_are_one_sample(tmp_path):
    write_dicom_level(tmp_path / "a.dcm", TISSUE, "NONE")
    write_dicom_level(tmp_path / "b.dcm", TISSUE[::2, ::2], "RESAMPLED")
    folder = read_images(tmp_path, tile=64)
    assert (folder.ids, folder.patients) == (("a",), ("p7",))
    assert len(list(folder.pictures[0].tiles())) == 4
