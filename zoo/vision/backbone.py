"""The pretrained backbone, and saving a model without its public weights."""

from collections.abc import Iterator
from contextlib import contextmanager

from oncozoo.layers.efficientnet import OMIT_PUBLIC_WEIGHTS, Backbone

__all__ = ["Backbone", "by_reference"]


@contextmanager
def by_reference() -> Iterator[None]:
    """Under this, `model.save` leaves out unchanged public weights. Loading fetches them.

    Example:
        >>> import os, tempfile, keras
        >>> model = keras.Sequential([keras.Input((64, 64, 3)), Backbone()])
        >>> with tempfile.TemporaryDirectory() as folder, by_reference():
        ...     model.save(f"{folder}/model.keras")
        ...     os.path.getsize(f"{folder}/model.keras") < 100_000
        True
    """
    token = OMIT_PUBLIC_WEIGHTS.set(True)
    try:
        yield
    finally:
        OMIT_PUBLIC_WEIGHTS.reset(token)
