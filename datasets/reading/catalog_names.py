"""Replace the catalog's names among the sources by their cohorts."""

import os
from pathlib import Path
from typing import Any

from oncozoo.datasets.assembly.sources import Sources, exists
from oncozoo.datasets.catalog import CATALOG, load
from oncozoo.datasets.errors import InputError
from oncozoo.datasets.formats.files import holds_tables
from oncozoo.datasets.images import is_image_source
from oncozoo.datasets.words import listed


def with_catalog_cohorts(sources: Sources) -> Sources:
    """NAME and NAME:MODALITY become cohorts, unless the user's own data has that name."""
    return [(modality, _resolve(source)) for modality, source in sources]


def _resolve(source: Any) -> Any:
    if not isinstance(source, str | os.PathLike):
        return source
    name, _, modality = source.partition(":") if isinstance(source, str) else ("", "", "")
    if name not in CATALOG:
        if not exists(source):
            raise InputError(
                f"{source} is neither a file, a folder nor a catalog name. Check the path, or "
                f"choose from: {', '.join(CATALOG)}."
            )
        return source
    if _is_users_data(Path(source)):
        return source
    cohort = load(name)
    if modality and modality not in cohort.modalities:
        raise InputError(
            f"{name} has no modality {modality!r}. Choose from: {listed(cohort.modalities)}."
        )
    return cohort.only(modality) if modality else cohort


def _is_users_data(path: Path) -> bool:
    """A folder of that name may also be empty, or hold a run on the catalog's cohort."""
    if not path.is_dir():
        return path.exists()
    if (path / "run.json").exists():
        return False
    if holds_tables(path) or is_image_source(path):
        return True
    if any(child.is_file() for child in path.iterdir()):
        raise InputError(
            f"{path} is both a folder here and a cohort of the catalog. Give a table in the folder "
            "by its own path or, for the catalog's cohort, run the command in another folder."
        )
    return False
