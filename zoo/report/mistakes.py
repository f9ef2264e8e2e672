"""The images that were most confidently misread, with Grad-CAM maps."""

import io
from typing import Any

import numpy as np
from markupsafe import Markup
from PIL import Image

from oncozoo.datasets import Cohort, Images
from oncozoo.report.figures import image
from oncozoo.storage.model import Model

SHOWN = 4  # in all, as a map costs a forward and a backward pass
SIDE = 360


def thumbnail(content: bytes, alt: str) -> Markup:
    from oncozoo.datasets.images import Encoded

    small = Encoded(content).image().convert("RGB")
    small.thumbnail((SIDE, SIDE), Image.Resampling.LANCZOS)
    small.save(buffer := io.BytesIO(), "JPEG", quality=85)
    return image(buffer.getvalue(), "jpeg", alt)


def most_confident(cohort: Cohort, model: Model, p: np.ndarray) -> dict[str, list[dict[str, Any]]]:
    """Per image modality, its worst errors, each of another patient."""
    images = {m: data for m, data in cohort.modalities.items() if isinstance(data, Images)}
    guess, found = p.argmax(axis=1), {}
    for m, data in images.items():
        from oncozoo.vision.gradcam import explain

        wrong = np.flatnonzero((guess != cohort.labels) & data.present)
        wrong = wrong[np.argsort(-p[wrong].max(axis=1), kind="stable")]
        firsts = np.sort(np.unique(cohort.groups[wrong], return_index=True)[1])
        shown = []
        for i in wrong[firsts[: max(2, SHOWN // len(images))]]:
            tile = next(data.pictures[i][0].tiles())
            heat = explain(model.keras, m, tile, int(guess[i]))
            shown.append(
                {
                    "row": int(i) + 1,
                    "label": cohort.classes[cohort.labels[i]],
                    "prediction": cohort.classes[guess[i]],
                    "probability": float(p[i].max()),
                    "image": thumbnail(tile, "A misread image"),
                    "map": thumbnail(heat, "Its Grad-CAM map"),
                }
            )
        found[m] = shown
    return found
