"""The images that were most confidently misread, with Grad-CAM maps."""

import io
from typing import NamedTuple

from markupsafe import Markup
from PIL import Image

from oncozoo.datasets import Cohort, FeatureBags, Images
from oncozoo.datasets.images import Encoded
from oncozoo.outcomes import Mistake
from oncozoo.report.figures import image
from oncozoo.trained.model import Model
from oncozoo.vision.gradcam import explain

SHOWN = 4  # in all, as a map costs a forward and a backward pass
SIDE = 360  # pixels, about what the page gives a picture


class Case(NamedTuple):
    mistake: Mistake
    image: Markup
    heat_map: Markup


def thumbnail(content: bytes, alt: str) -> Markup:
    """An <img> of a small copy."""
    small = Encoded(content).image().convert("RGB")
    small.thumbnail((SIDE, SIDE), Image.Resampling.LANCZOS)
    small.save(buffer := io.BytesIO(), "JPEG", quality=85)
    return image(buffer.getvalue(), "jpeg", alt)


def worst(cohort: Cohort, model: Model, mistakes: list[Mistake]) -> dict[str, list[Case]]:
    """Per image modality, the first of the mistakes, each of another patient."""
    images = {
        m: data
        for m, data in cohort.modalities.items()
        if isinstance(data, Images) and not isinstance(data, FeatureBags)
    }
    cases: dict[str, list[Case]] = {}
    for m, data in images.items():
        by_patient: dict[str, Mistake] = {}
        for mistake in mistakes:
            if data.pictures[mistake.sample]:
                by_patient.setdefault(cohort.groups[mistake.sample], mistake)
        cases[m] = []
        for mistake in list(by_patient.values())[: max(2, SHOWN // len(images))]:
            tile = next(data.pictures[mistake.sample][0].tiles())
            heat = explain(model.keras, m, tile, mistake.column)
            pair = thumbnail(tile, "A misread image"), thumbnail(heat, "Its Grad-CAM map")
            cases[m].append(Case(mistake, *pair))
    return cases
