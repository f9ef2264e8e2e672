"""Read a cohort from catalog names, files, folders or data in memory."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from oncozoo.datasets.assembly.labelled import read_sources
from oncozoo.datasets.assembly.options import Options
from oncozoo.datasets.assembly.pictures import with_pictures_cut
from oncozoo.datasets.assembly.sources import list_sources
from oncozoo.datasets.assembly.unlabelled import Expected, read_unlabelled
from oncozoo.datasets.cohort import Cohort
from oncozoo.datasets.formats.grid import shared_memory_pool
from oncozoo.datasets.genes.platforms import Platforms, read_platforms
from oncozoo.datasets.reading.catalog_names import with_catalog_cohorts


def read(
    data: Any,
    *,
    labels: Any = None,
    label: str | None = None,
    group: str | None = None,
    ids: Sequence[str] = (),
    drop: Sequence[str] = (),
    keep: Sequence[str] = (),
    orientation: str | None = None,
    time: str | None = None,
    years: float | None = None,
    outcome: str | None = None,
    classes: Sequence[str] = (),
    fold_stages: bool = False,
    site: str | None = None,
    platform: Platforms = None,
    one_class: bool = False,
    mpp: float | None = None,
    annotations: str | os.PathLike[str] | None = None,
    bags: Sequence[str] = (),
) -> Cohort:
    """A cohort from catalog names, files, folders, DataFrames or AnnData, joined by ID.

    Args:
        data: A source, a list of sources or of (modality, source) pairs, or a mapping from
            modality to source. Sources of one modality are pooled, on the features they share.
        labels: A table, study folder or DataFrame with the labels, if `data` lacks them.
        label: The column to predict or, with `time`, of status. "STATUS=VALUE" names the event.
        group: A column whose equal values must share a fold. Known patients always do.
        ids: The columns of sample IDs, for tables that do not show which they are.
        drop: Columns to leave out.
        keep: Columns to use though they look like identifiers, outcomes or the label.
        orientation: "samples-in-rows" or "features-in-rows", for tables that do not show it.
        time: The column of follow-up time, as "COLUMN", "COLUMN:UNIT" or "FIRST,SECOND". The
            outcome is then survival, and censored patients are kept.
        years: For survival, the horizon at which to give the risk of an event.
        outcome: "classes" or "quantity", for numbers that could be either.
        classes: The classes to use, in order. Samples of others are left out.
        fold_stages: Whether sub-stages such as IIIC count as their stage.
        site: A column of hospitals or batches, each of which must lie in one fold. Where several
            studies are pooled, "study" makes each of them a site.
        platform: GEO's file for an array, or several such, through which probes become genes.
        one_class: Whether to allow a single class or no event, as a cohort for `validate` may have.
        mpp: The microns per pixel at which slides are cut, and of any picture that states none.
        annotations: Outlines of lesions, for training only: a folder of masks or of QuPath's
            GeoJSON files, each named as its image is, or MIAS's Info.txt.
        bags: The modalities that are tiles: tables in which a sample's ID repeats, or images with
            a folder for each slide. A folder of .h5 features needs no mention.

    Returns:
        The labelled samples. Its `summary()` says how they were read, and what the audit found.

    Raises:
        InputError: The input cannot be used, or is ambiguous. The message says what to do.

    Example:
        >>> import pandas as pd
        >>> table = pd.DataFrame({"sample": ["1T", "1N", "2T", "2N", "3T", "3N"]})
        >>> table["TP53"], table["tissue"] = [7.1, 5.2, 6.9, 4.8, 7.4, 5], ["tumour", "normal"] * 3
        >>> print(*read(table, label="tissue").describe(), sep="\\n")
        6 samples from 3 patients.
        Classes: normal (3), tumour (3). The positive class is tumour.
        table: 1 feature.
    """
    keywords = {name: value for name, value in locals().items() if name != "data"}
    del keywords["mpp"], keywords["annotations"]
    return with_pictures_cut(_read(data, keywords), mpp, annotations)


def _read(data: Any, keywords: dict[str, Any]) -> Cohort:
    options, sources = Options(**keywords), with_catalog_cohorts(list_sources(data))
    (modality, first), *others = sources
    changes: list[object] = [options.label, options.group, options.site, options.platform]
    changes += [options.outcome, options.drop, options.classes, options.fold_stages, options.bags]
    is_unchanged = options.labels is None and not (modality or others or any(changes))
    if isinstance(first, Cohort) and is_unchanged:
        if options.years is None:
            return first
        if first.time is not None:
            return replace(first, years=options.years)
    return read_sources(sources, **keywords)


@shared_memory_pool()
def read_inputs(
    data: Any,
    expected: Expected,
    *,
    platform: Platforms = None,
    may_lack: bool = False,
    bags: Sequence[str] = (),
) -> Cohort:
    """Unlabelled samples with exactly the modalities and columns that a model takes.

    Args:
        data: As for `read`. An unnamed source goes to the modality that it fits.
        expected: For each modality, None for images, or its number and text features in order.
            Genes match by any of their names.
        platform: As for `read`.
        may_lack: Whether a table may lack some of its genes, or of many features. They are then
            missing values, and a note counts them.
        bags: The modalities that are a slide's tiles: their features, or else folders of images.

    Returns:
        A cohort whose labels are all -1. A modality that was not given is absent for every sample.

    Raises:
        InputError: A source fits no modality, lacks features or has text among its numbers.

    Example:
        >>> import pandas as pd
        >>> row = pd.DataFrame({"myc": [2.5], "other": [9], "TP53": [1.5]})
        >>> read_inputs(row, {"rna": (["TP53", "MYC"], [])}).modalities["rna"].values.tolist()
        [[1.5, 2.5]]
    """
    sources = with_catalog_cohorts(list_sources(data))
    return read_unlabelled(sources, expected, read_platforms(platform), may_lack, bags)
