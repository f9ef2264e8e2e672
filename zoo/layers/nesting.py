"""Finding the layers inside a model."""

from collections.abc import Iterator

import keras


def nested_layers(layer: keras.layers.Layer) -> Iterator[keras.layers.Layer]:
    """The layer and all inside it: a model's layers, or those in a layer's public attributes."""
    yield layer
    if isinstance(layer, keras.Model):
        members = layer.layers
    else:
        public = [value for name, value in vars(layer).items() if not name.startswith("_")]
        members = keras.tree.flatten(public)
    for member in members:
        if isinstance(member, keras.layers.Layer):
            yield from nested_layers(member)
