"""The stage that the verbs share: encoding a cohort's images."""

import hashlib
from collections.abc import Mapping
from functools import partial
from importlib import metadata
from pathlib import Path

import keras
import numpy as np

from oncozoo.datasets import Cohort, FeatureBags, Images
from oncozoo.entry import Entry
from oncozoo.learning.rows import Rows
from oncozoo.learning.tiles import Bags
from oncozoo.storage.folders import Provenance
from oncozoo.vision.cache import encode_located
from oncozoo.vision.describing import encode_described
from oncozoo.workflows.cluster import Cluster

SAMPLES_PER_PIECE = 64  # of encoding on a cluster: enough to outweigh building the encoder


def make_encoders(entry: Entry, cohort: Cohort) -> dict[str, keras.Model]:
    """The entry's frozen encoder for each image modality."""
    return {
        m: encoder_of(entry, m, data.annotated)
        for m, data in cohort.modalities.items()
        if isinstance(data, Images) and not isinstance(data, FeatureBags)
    }


def encoder_of(entry: Entry, modality: str, annotated: bool) -> keras.Model:
    """The entry's encoder for pictures with or without annotations."""
    return entry.lesion_encoder(modality) if annotated else entry.encoder(modality)


def provenance(encoders: Mapping[str, keras.Model]) -> Provenance:
    """This release, and the weights of these encoders."""
    hashes = {m: weights_hash(encoder) for m, encoder in encoders.items()}
    return Provenance(metadata.version("oncozoo"), hashes)


def weights_hash(model: keras.Model) -> str:
    return hashlib.sha256(b"".join(w.tobytes() for w in model.get_weights())).hexdigest()


def make_rows(
    entry: Entry,
    cohort: Cohort,
    encoders: Mapping[str, keras.Model] | None = None,
    cluster: Cluster | None = None,
) -> Rows:
    """The cohort's rows, with its images encoded. By default the encoders are made anew."""
    bags = {}
    for m, encoder in (encoders or make_encoders(entry, cohort)).items():
        images = cohort.modalities[m]
        assert isinstance(images, Images)
        if cluster is None or not images.present.any():
            bags[m] = encode_described(encoder, images, partial(encode_here, encoder))
        else:
            bags[m] = encode_described(encoder, images, partial(encode_on, cluster, entry, m))
    return Rows.of(cohort, bags)


def encode_here(encoder: keras.Model, images: Images) -> Bags:
    """Encodes one modality in this process."""
    return Bags(*encode_located(encoder, images))


def encode_on(cluster: Cluster, entry: Entry, modality: str, images: Images) -> Bags:
    """Encodes one modality in pieces on a cluster."""
    samples = np.flatnonzero(images.present)
    pieces = np.array_split(samples, -(-len(samples) // SAMPLES_PER_PIECE))
    tasks = [(modality, images.take(piece), images.annotated) for piece in pieces]
    ended = dict(cluster.map(encode_piece, entry, tasks))
    bags = [ended[i]._replace(owners=piece[ended[i].owners]) for i, piece in enumerate(pieces)]
    fields = zip(*((piece.values, piece.owners, piece.positions) for piece in bags), strict=True)
    values, owners, positions = map(np.concatenate, fields)
    return Bags(values, owners, positions)


def encode_piece(entry: Entry, modality: str, images: Images, annotated: bool, _: Path) -> Bags:
    """What a worker does with one piece."""
    encoder = encoder_of(entry, modality, annotated)
    values, owners, positions = encode_located(encoder, images)
    return Bags(np.asarray(values), owners, positions)
