"""Single images that satisfy `Picture`: a file, a DICOM file, a patch, bytes in memory."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from PIL import Image

from oncozoo.datasets.errors import InputError
from oncozoo.datasets.images import dicom, pixels
from oncozoo.datasets.images.summary import Summary, summarise
from oncozoo.datasets.modalities import Tile

T = TypeVar("T")


@contextmanager
def reading(file: object) -> Iterator[None]:
    """Names the file in whatever a decoder raises, which for a damaged file can be anything."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        cause = str(error).rstrip(".") or type(error).__name__
        raise InputError(f"{file} cannot be read: {cause}. Replace or remove it.") from error


def remembered(method: Callable[[Any], T]) -> Callable[[Any], T]:
    """Computes once per picture. Python 3.11's `cached_property` locks out other threads."""
    key = f"_{method.__name__}_result"

    @wraps(method)
    def once(picture: Any) -> T:
        if key not in vars(picture):
            vars(picture)[key] = method(picture)
        return vars(picture)[key]

    return once


class Still(ABC):
    """A picture of one tile. Its digest covers the pixels, whatever format holds them."""

    if TYPE_CHECKING:  # a field of some subclasses, and a property of others

        @property
        def name(self) -> str: ...

    @abstractmethod
    def image(self) -> Image.Image:
        """8-bit grey or RGB pixels."""

    def tiles(self) -> Iterator[bytes]:
        yield pixels.to_bytes(self.image())

    def located_tiles(self) -> Iterator[Tile]:
        return map(Tile, self.tiles())

    def digest(self) -> str:
        return self.summary().digest

    @remembered
    def summary(self) -> Summary:
        """What is kept from decoding the picture once."""
        return summarise(self.image())


@dataclass(frozen=True)
class Encoded(Still):
    """The bytes of a PNG, JPEG, BMP, TIFF or PGM image."""

    data: bytes = field(repr=False)
    name: str = "image"

    def image(self) -> Image.Image:
        with reading(self.name):
            return pixels.decode(self.data)

    def tiles(self) -> Iterator[bytes]:
        with reading(self.name):
            servable = pixels.is_servable(self.data)
        yield from [self.data] if servable else super().tiles()


@dataclass(frozen=True)
class ImageFile(Still):
    """A PNG, JPEG, BMP, TIFF or PGM file, read each time it is needed."""

    path: Path

    @property
    def name(self) -> str:
        return self.path.name

    def image(self) -> Image.Image:
        return self._encoded().image()

    def tiles(self) -> Iterator[bytes]:
        return self._encoded().tiles()

    def _encoded(self) -> Encoded:
        with reading(self.path):
            if self.path.stat().st_size > 8 * pixels.MAX_PIXELS + 2**20:
                raise ValueError("it is too large for one image; a slide needs the extra 'slides'")
            return Encoded(self.path.read_bytes(), str(self.path))


@dataclass(frozen=True)
class DicomFile(Still):
    path: Path

    @property
    def name(self) -> str:
        return self.path.name

    def image(self) -> Image.Image:
        with reading(self.path):
            return dicom.decode(self.path)


@dataclass(frozen=True)
class Patch(Still):
    """A square around (x, y), counted from the top left, and moved inwards to fit the image."""

    source: ImageFile | DicomFile
    x: int
    y: int
    size: int

    @property
    def name(self) -> str:
        return f"{self.source.name} at ({self.x}, {self.y})"

    def image(self) -> Image.Image:
        image = self.source.image()
        left = max(0, min(self.x - self.size // 2, image.width - self.size))
        top = max(0, min(self.y - self.size // 2, image.height - self.size))
        return image.crop((left, top, left + self.size, top + self.size))


@dataclass(frozen=True)
class Measured(Still):
    """An image of known resolution, which is brought to `mpp` microns per pixel."""

    source: Still
    mpp: float
    scale: float = 1  # the source's pixels for each of the result's

    @property
    def name(self) -> str:
        return self.source.name

    def image(self) -> Image.Image:
        image = self.source.image()
        width, height = (max(1, round(side / self.scale)) for side in image.size)
        return image.resize((width, height), Image.Resampling.BILINEAR)

    def tiles(self) -> Iterator[bytes]:
        return self.source.tiles() if self.scale == 1 else super().tiles()

    def summary(self) -> Summary:
        return self.source.summary() if self.scale == 1 else super().summary()
