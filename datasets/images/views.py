"""A model's view of pictures: their resolution and field, to which new pictures are brought."""

import math
import statistics
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Literal, NotRequired, TypedDict

from PIL import Image

from oncozoo.datasets.errors import InputError
from oncozoo.datasets.images.films import Windows
from oncozoo.datasets.images.pictures import Measured, Still
from oncozoo.datasets.images.slides import MPP, PLAUSIBLE_MPP, TILE, Slide
from oncozoo.datasets.images.tiling import SAME_SCALE, LargeImage, Tiled, white_tile
from oncozoo.datasets.modalities import Images, Picture

LARGE = 2048  # pixels a side: shrunk whole to the encoder's, such an image would show no nuclei
_FIELDS = 2  # an image with so many times the side of the largest in training holds several
_MEASURED_FIELDS = 1.25  # the same at a known resolution, where it cannot be one field, enlarged
_OTHER_FIELD = 3  # times the largest side in training: a whole film beside patches of one
_ROUNDING = 32  # pixels, to which the largest side is rounded up


class View(TypedDict):
    """What one tile of a model's training pictures was."""

    cut: Literal["whole", "tiles", "windows"]
    mpp: float | None  # microns per pixel, if known
    side: int  # the field of view, in pixels; of whole images, the median
    largest: NotRequired[int]  # of whole images, the largest side
    window: NotRequired[float]  # a window's side, as a share of its image's longer one


@dataclass(frozen=True)
class Oversized(Still):
    """An image that cannot be cut into a model's fields. It gives a white tile, to be withheld."""

    source: Still

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.source.name

    def image(self) -> Image.Image:
        return self.source.image()

    def tiles(self) -> Iterator[bytes]:
        yield white_tile()


def check_mpp(mpp: float | None) -> None:
    """Refuses a resolution that no microscope has."""
    low, high = PLAUSIBLE_MPP
    if mpp is not None and not low < mpp < high:
        raise InputError(
            f"--mpp is {mpp}. Give microns per pixel between {low} and {high}; a 20x objective "
            "has about 0.5."
        )


def for_training(images: Images, mpp: float | None = None) -> Images:
    """The pictures as a model is to learn them. Each slide is checked to hold tissue.

    Slides are cut at `mpp`, which is also the resolution of any picture that states none. If most
    plain images are large and in colour, they are cut like slides.
    """
    stills = [p for bag in images.pictures for p in bag if isinstance(p, Still)]
    large = [p for p in stills if _side(p) > LARGE and not p.summary().grey]
    has_slides = any(isinstance(p, Slide) for bag in images.pictures for p in bag)

    def prepared(picture: Picture) -> Picture:
        if mpp and isinstance(picture, Slide):
            picture = replace(picture, mpp=mpp, supplied_mpp=mpp)
        elif isinstance(picture, Still):
            picture = _measured(picture, mpp)
            if (has_slides or 2 * len(large) > len(stills)) and _holds_several(picture, TILE):
                picture = LargeImage(picture, TILE)
        if isinstance(picture, Tiled):
            next(picture.tiles())
        return picture

    return each_picture(images, prepared)


def in_tiles(images: Images, side: int) -> Images:
    """The pictures in tiles of this side. A plain image under twice as large stays whole."""

    def cut(picture: Picture) -> Picture:
        if isinstance(picture, Slide | LargeImage):
            return replace(picture, tile=side)
        if isinstance(picture, Still) and _holds_several(picture, side):
            return LargeImage(picture, side)
        return picture

    return each_picture(images, cut)


def view_of(images: Images) -> View | None:
    """The view of a model that is trained on these pictures. None if they are not of our kinds."""
    pictures = [picture for bag in images.pictures for picture in bag]
    if windows := [p for p in pictures if isinstance(p, Windows)]:
        return View(cut="windows", mpp=None, side=windows[0].side, window=windows[0].window)
    if slides := [p for p in pictures if isinstance(p, Slide)]:
        is_known = any(slide.known_mpp for slide in slides)
        return View(cut="tiles", mpp=slides[0].mpp if is_known else None, side=slides[0].tile)
    if large := [p for p in pictures if isinstance(p, LargeImage)]:
        return View(cut="tiles", mpp=_stated_mpp(large[0].source), side=large[0].tile)
    if not (stills := [p for p in pictures if isinstance(p, Still)]):
        return None
    sides, resolutions = [_side(p) for p in stills], {_stated_mpp(p) for p in stills}
    return View(
        cut="whole",
        mpp=resolutions.pop() if len(resolutions) == 1 else None,
        side=round(statistics.median(sides)),
        largest=math.ceil(max(sides) / _ROUNDING) * _ROUNDING,
    )


def brought_to(images: Images, view: View | None, mpp: float | None = None) -> Images:
    """New pictures at a model's resolution and field of view.

    Args:
        images: The pictures, however they are cut now.
        view: The model's. One of format 1 has none, and gets pictures as it did then.
        mpp: The resolution of pictures that state none. By default it is taken to be the model's.

    Returns:
        The same pictures. One without tissue gives a white tile, which the model withholds.

    Example:
        >>> from PIL import Image
        >>> from oncozoo.datasets.images import Encoded
        >>> from oncozoo.datasets.images.pixels import to_bytes
        >>> region = Images(((Encoded(to_bytes(Image.new("RGB", (2000, 2000), "pink"))),),))
        >>> at_20x = View(cut="tiles", mpp=0.5, side=448)
        >>> brought_to(region, at_20x, mpp=0.25).pictures[0][0].span
        896
    """
    check_mpp(mpp)

    def brought(picture: Picture) -> Picture:
        if isinstance(picture, Slide):
            slide = replace(picture, supplied_mpp=picture.supplied_mpp or mpp)
            if view is None:
                return replace(slide, screened=False)
            tile = TILE if view["cut"] == "windows" else view["side"]
            return replace(slide, mpp=view["mpp"] or MPP, tile=tile, may_be_empty=True)
        lesions = picture.lesions if isinstance(picture, Tiled) else None
        source = (
            picture.source if isinstance(picture, LargeImage | Windows | Oversized) else picture
        )
        if not isinstance(source, Still) or view is None:
            return source
        still = _still_in_view(_measured(source, mpp), view)
        return replace(still, lesions=lesions) if isinstance(still, Tiled) else still

    return each_picture(images, brought)


def each_picture(images: Images, change: Callable[[Picture], Picture]) -> Images:
    """The same samples, with each picture changed."""
    return replace(images, pictures=tuple(tuple(map(change, bag)) for bag in images.pictures))


def _still_in_view(still: Still, view: View) -> Picture:
    if view["cut"] == "windows":
        return Windows(still, view["window"], view["side"], may_be_empty=True)
    scale = (view["mpp"] or MPP) / mpp if (mpp := _stated_mpp(still)) else 1
    fields = _MEASURED_FIELDS if mpp and view["mpp"] else _FIELDS
    if _holds_several(still, view.get("largest", view["side"]) * scale, fields):
        return LargeImage(still, view["side"], scale, may_be_empty=True)
    # Training images of a tile's size or more were shrunk, so a larger copy looks just the same.
    largest = view.get("largest", TILE)
    if largest < TILE and _side(still) >= _OTHER_FIELD * largest * scale:
        return Oversized(still)
    if view["mpp"] and abs(scale - 1) > SAME_SCALE:
        return Measured(still, view["mpp"], scale)
    return still


def _holds_several(still: Still, field: float, fields: float = _FIELDS) -> bool:
    """A film is one field however large it is, unless a model learned to search it."""
    summary = still.summary()
    return _side(still) >= fields * field and min(summary.size) >= field and not summary.grey


def _side(still: Still) -> float:
    """Of a square with its area."""
    return math.sqrt(math.prod(still.summary().size))


def _measured(still: Still, mpp: float | None) -> Still:
    return Measured(still, mpp) if mpp and not _stated_mpp(still) else still


def _stated_mpp(still: Still) -> float | None:
    return still.mpp if isinstance(still, Measured) else None
