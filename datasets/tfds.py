"""TensorFlow Datasets builders for the catalog. Importing this module registers them.

    import oncozoo.datasets.tfds
    dataset = tfds.load("oncozoo_prostate_singh", split="train")

There is one split, because honest folds go by the `group` field.
"""

import io
from collections.abc import Iterator
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import tensorflow_datasets as tfds

from oncozoo.datasets.catalog import CATALOG, load
from oncozoo.datasets.catalog.record import Record
from oncozoo.datasets.cohort import Cohort
from oncozoo.datasets.modalities import Images, Table
from oncozoo.datasets.tfdata import columns, tiles_of


class CatalogBuilder(tfds.core.GeneratorBasedBuilder, skip_registration=True):  # type: ignore[call-arg]
    """One example per sample: `sample`, `group`, the outcome and each modality.

    The outcome is `label`, a class or a measurement, or else `time` in years and `event`.
    """

    VERSION = tfds.core.Version("1.0.0")
    record: ClassVar[Record]

    @cached_property
    def cohort(self) -> Cohort:
        return load(self.record.name)

    def _info(self) -> tfds.core.DatasetInfo:
        features: dict[str, Any] = {}
        for name, array in columns(self.cohort.modalities).items():
            dtype = np.str_ if array.dtype == object else np.float32
            features[name] = tfds.features.Tensor(shape=array.shape[1:], dtype=dtype)
        metadata = tfds.core.MetadataDict()
        for name, data in self.cohort.modalities.items():
            if isinstance(data, Table):
                metadata[name] = list(data.features)
                if data.text_features:
                    metadata[f"{name}_text"] = list(data.text_features)
            else:
                features[name] = tfds.features.Sequence(tfds.features.Image())
        identifiers = {"sample": tfds.features.Text(), "group": tfds.features.Text()}
        outcome = {
            name: tfds.features.Scalar(array.dtype)
            for name, array in _outcome_columns(self.cohort).items()
        }
        if self.cohort.outcome == "classes":
            outcome["label"] = tfds.features.ClassLabel(names=self.cohort.classes)
        targets = "label" if "label" in outcome else tuple(outcome)
        return tfds.core.DatasetInfo(
            builder=self,
            description=self.record.title,
            features=tfds.features.FeaturesDict(identifiers | outcome | features),
            supervised_keys=({name: name for name in features}, targets),
            homepage=self.record.homepage,
            citation=self.record.citation,
            license=self.record.terms,
            metadata=metadata,
        )

    def _split_generators(self, dl_manager: tfds.download.DownloadManager) -> dict[str, Any]:
        return {"train": self._generate_examples()}

    def _generate_examples(self) -> Iterator[tuple[str, dict[str, Any]]]:
        cohort = self.cohort
        arrays = columns(cohort.modalities) | _outcome_columns(cohort)
        for i, sample in enumerate(cohort.samples):
            example = {"sample": sample, "group": cohort.groups[i]}
            example |= {name: array[i] for name, array in arrays.items()}
            for name, data in cohort.modalities.items():
                if isinstance(data, Images):
                    example[name] = [io.BytesIO(tile) for tile in tiles_of(data, i)]
            yield sample, example


def _outcome_columns(cohort: Cohort) -> dict[str, np.ndarray]:
    if cohort.time is not None:
        return {"time": cohort.time.astype(np.float32), "event": cohort.labels.astype(np.int64)}
    return {"label": cohort.labels.astype(np.float32 if cohort.outcome == "quantity" else np.int64)}


def builder_for(record: Record) -> type[CatalogBuilder]:
    """Register a record's builder, as "oncozoo_" and its name."""
    fields = {"name": f"oncozoo_{record.name}", "record": record, "__module__": __name__}
    return type(f"Oncozoo{record.name.title().replace('_', '')}", (CatalogBuilder,), fields)


BUILDERS = {name: builder_for(record) for name, record in CATALOG.items()}
