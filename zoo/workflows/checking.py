"""Refusing a cohort before any work starts. Nothing here loads TensorFlow."""

import sys
from collections import defaultdict

from oncozoo.datasets import Cohort, FeatureBags, Images, InputError, Table, limits
from oncozoo.learning.inputs import owners_name, present_name, text_name
from oncozoo.models import About
from oncozoo.outcomes import KINDS
from oncozoo.serving.schema import served_name

# What a fit adds to a process that has read its cohort, as `benchmarks/fit_memory.py` measures it.
BYTES_PER_CELL = 36
TENSORFLOW_BYTES = 2**29  # if it is not loaded yet
WORKING_BYTES = 2**29  # for threads, networks and the report, whatever the cohort


def check_cohort(cohort: Cohort) -> None:
    """Raises InputError if no entry could be fitted on the cohort on this machine."""
    check_names(cohort)
    check_memory(cohort)


def check_inputs(name: str, about: About, cohort: Cohort) -> None:
    """Raises InputError unless the entry takes the cohort's kinds of data."""
    for m, data in cohort.modalities.items():
        if isinstance(data, FeatureBags) and not about.tile_features:
            raise InputError(f"{name} cannot take the tile features {m!r}. Use auto.")
        if isinstance(data, Images) and data.annotated and about.lesion_method is None:
            raise InputError(f"{name} cannot learn from --annotations. Use auto or twin_cnn.")
    images = sum(isinstance(data, Images) for data in cohort.modalities.values())
    tables = len(cohort.modalities) - images
    if tables not in about.tables or images not in about.images:
        raise InputError(
            f"{name} takes {about.inputs}, but {cohort.name or 'the cohort'} has {tables} "
            f"table(s) and {images} set(s) of images. See `oncozoo list` for an entry that fits."
        )


def check_names(cohort: Cohort) -> None:
    """A model's inputs and parts are named after the modalities, so those must not clash."""
    users = defaultdict(list)
    for m, data in cohort.modalities.items():
        names = [m, present_name(m)]
        if isinstance(data, Images):
            names.append(owners_name(m))
        elif data.text_features:
            names.append(text_name(m))
        for name in names:
            users[served_name(name)].append(m)
    for name, modalities in users.items():
        if len(modalities) > 1:
            raise InputError(
                f"The modalities {modalities[0]!r} and {modalities[1]!r} would both give the model "
                f"an input named {name!r}. Rename one, as in --data NAME=SOURCE."
            )
    for output in cohort.modalities.keys() & {kind.output for kind in KINDS.values()}:
        raise InputError(
            f"The modality {output!r} has the name of a model's output. Rename it, as in "
            "--data NAME=SOURCE."
        )


def check_memory(cohort: Cohort) -> None:
    """Images do not count: once they are large, their encodings are mapped from disk."""
    tables = [data for data in cohort.modalities.values() if isinstance(data, Table)]
    cells = sum(table.values.size + table.text.size for table in tables)
    needed = BYTES_PER_CELL * cells + WORKING_BYTES
    if "tensorflow" not in sys.modules:
        needed += TENSORFLOW_BYTES
    if needed > (free := limits.available_memory()):
        raise InputError(
            f"A fit on {cells:,} cells needs about {needed / 2**30:.2f} GiB more memory, and "
            f"{free / 2**30:.2f} GiB is free under this process's limits. Keep fewer features, "
            "such as the most variable ones, or raise the limit, or use a larger machine."
        )
