"""Folders of images, DICOM files and whole slides, read without TensorFlow."""

from oncozoo.datasets.images.duplicates import copies
from oncozoo.datasets.images.folder import ImageFolder, is_image_source, read_images
from oncozoo.datasets.images.levels import is_level
from oncozoo.datasets.images.patients import merge_groups
from oncozoo.datasets.images.pictures import DicomFile, Encoded, ImageFile, Patch
from oncozoo.datasets.images.slides import Slide

__all__ = [
    "DicomFile",
    "Encoded",
    "ImageFile",
    "ImageFolder",
    "Patch",
    "Slide",
    "copies",
    "is_image_source",
    "is_level",
    "merge_groups",
    "read_images",
]
