"""Samples that hold the same picture, as it is or re-encoded, resized, flipped or turned."""

from collections.abc import Iterator

import numpy as np

from oncozoo.datasets.images.pictures import Still
from oncozoo.datasets.modalities import Images

# Contrast is capped at this many grey levels, so that a frame or an outline that all images share
# counts no more than the texture inside it.
_CONTRAST_CAP = 3.0
# Below this root mean square, in grey levels, the detail is mostly rounding, as on bare glass.
_LEAST_DETAIL = 0.5
# The cosine between the details of two copies. docs/images.md has the measurements behind it.
_SAME_DETAIL = 0.88
# Capped detail cannot tell simple drawings apart, so the grey levels must correlate this well too.
_SAME_SHADING = 0.98
# Signatures only choose the pairs to compare, so their bar is one that every copy passes.
_SAME_SIGNATURE = 0.93
_FREQUENCIES = slice(2, 10)  # 8 by 8 of the cosine transform; the lowest two hold little detail
_BATCH = 1024  # thumbnails that are turned into floats at a time: 4 MB
_BLOCK_CELLS = 2**24  # similarities held at a time: 64 MB


def copies(images: Images) -> np.ndarray:
    """Pairs of samples that share an identical or nearly identical picture.

    Blank pictures join nobody, since any patient may have one. Slides are compared by their
    bytes only. Samples that share the very same picture are each paired with the first of them.

    Args:
        images: Each sample's pictures.

    Returns:
        Positions of samples, of shape (pairs, 2), sorted, with the lower position first.

    Example:
        >>> from PIL import Image
        >>> from oncozoo.datasets.images import Encoded, pixels
        >>> first, second = np.random.default_rng(0).integers(0, 256, (2, 40, 40), np.uint8)
        >>> files = [pixels.to_bytes(Image.fromarray(x)) for x in (first, second, first.T)]
        >>> copies(Images(tuple((Encoded(file),) for file in files))).tolist()
        [[0, 2]]
    """
    first_holder: dict[str, int] = {}
    pairs, holders, thumbnails = [], [], []
    for sample, pictures in enumerate(images.pictures):
        for picture in pictures:
            summary = picture.summary() if isinstance(picture, Still) else None
            if summary and summary.blank:
                continue
            if (digest := picture.digest()) in first_holder:
                pairs.append((first_holder[digest], sample))
                continue
            first_holder[digest] = sample
            if summary:
                holders.append(sample)
                thumbnails.append(summary.thumbnail)
    if thumbnails:
        pairs += [(holders[i], holders[j]) for i, j in _similar(thumbnails)]
    return np.array(sorted({(i, j) for i, j in pairs if i != j}), int).reshape(-1, 2)


def _details(thumbnails: list[np.ndarray]) -> np.ndarray:
    """Each pixel less the mean of its four neighbours, at unit length; zeros for a flat image."""
    grey = np.array(thumbnails, np.float32)
    neighbours = grey[:, :-2, 1:-1] + grey[:, 2:, 1:-1] + grey[:, 1:-1, :-2] + grey[:, 1:-1, 2:]
    details = np.clip(grey[:, 1:-1, 1:-1] - neighbours / 4, -_CONTRAST_CAP, _CONTRAST_CAP)
    lengths = np.linalg.norm(details, axis=(1, 2), keepdims=True)
    lengths[lengths < _LEAST_DETAIL * details.shape[1]] = np.inf
    return details / lengths


def _shading(thumbnails: list[np.ndarray]) -> np.ndarray:
    """Each pixel less the image's mean, at unit length. None of the images may be flat."""
    grey = np.array(thumbnails, np.float32)
    grey -= grey.mean(axis=(1, 2), keepdims=True)
    return grey / np.linalg.norm(grey, axis=(1, 2), keepdims=True)


def _signatures(details: np.ndarray) -> np.ndarray:
    """Short unit vectors that no flip or quarter turn changes.

    A flip changes only signs in the cosine transform, and a turn also transposes it.
    """
    from scipy.fft import dctn

    strengths = np.abs(dctn(details, axes=(1, 2), norm="ortho")[:, _FREQUENCIES, _FREQUENCIES])
    transposed = strengths.transpose(0, 2, 1)
    ordered = np.triu(np.maximum(strengths, transposed)) + np.tril(
        np.minimum(strengths, transposed), -1
    )
    signatures = ordered.reshape(len(details), -1)
    return signatures / np.maximum(np.linalg.norm(signatures, axis=1, keepdims=True), 1e-9)


def _similar(thumbnails: list[np.ndarray]) -> Iterator[tuple[int, int]]:
    """Pairs (i, j), with i < j, whose detail and shading agree in one of the eight orientations."""
    batches = (thumbnails[start : start + _BATCH] for start in range(0, len(thumbnails), _BATCH))
    signatures = np.concatenate([_signatures(_details(batch)) for batch in batches])
    step = max(1, _BLOCK_CELLS // len(signatures))
    for start in range(0, len(signatures), step):
        close = signatures[start : start + step] @ signatures[start:].T >= _SAME_SIGNATURE
        for row in np.flatnonzero(np.count_nonzero(close, axis=1) > 1):
            i = start + int(row)
            later = i + 1 + np.flatnonzero(close[row, row + 1 :])
            compared = [thumbnails[k] for k in (i, *later)]
            same = (_cosines(_details(compared)) >= _SAME_DETAIL) & (
                _cosines(_shading(compared)) >= _SAME_SHADING
            )
            yield from ((i, int(j)) for j in later[same.any(axis=1)])


def _cosines(images: np.ndarray) -> np.ndarray:
    """Of each later image with the first in its eight orientations. All have unit length."""
    turns = [np.rot90(side, k) for side in (images[0], images[0].T) for k in range(4)]
    return np.tensordot(images[1:], turns, ((1, 2), (1, 2)))
