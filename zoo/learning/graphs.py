"""Walking back through a functional model. Keras has no public way, so it is done only here."""

from collections.abc import Iterable, Mapping
from typing import Any

import keras


def producer(tensor: keras.KerasTensor) -> tuple[keras.Operation, list[keras.KerasTensor]]:
    """The layer that gave this tensor, and the tensors that it was called with."""
    operation, node, _ = tensor._keras_history
    return operation, operation._inbound_nodes[node].input_tensors


def inputs_behind(
    outputs: Any, inputs: Mapping[str, keras.KerasTensor]
) -> dict[str, keras.KerasTensor]:
    """Those of `inputs` that the outputs depend on. The walk does not go past one of them."""
    ends = {id(tensor) for tensor in inputs.values()}
    reached, waiting = set(), keras.tree.flatten(outputs)
    while waiting:
        if id(tensor := waiting.pop()) not in reached:
            reached.add(id(tensor))
            if id(tensor) not in ends:
                waiting += producer(tensor)[1]
    return {name: tensor for name, tensor in inputs.items() if id(tensor) in reached}


def model_between(inputs: Mapping[str, keras.KerasTensor], outputs: Any) -> keras.Model:
    """The model from those of `inputs` that the outputs depend on. Older Keras refuses others."""
    return keras.Model(inputs_behind(outputs, inputs), outputs)


def evaluate(outputs: Any, known: Iterable[tuple[keras.KerasTensor, Any]]) -> Any:
    """The values of the outputs, from the values of some tensors that lie before them.

    Unlike a new `keras.Model`, this can start inside a model and leaves its layers as they are.
    """
    values = {id(tensor): value for tensor, value in known}

    def value_of(tensor: keras.KerasTensor) -> Any:
        if id(tensor) not in values:
            operation, number, _ = tensor._keras_history
            node = operation._inbound_nodes[number]
            for argument in node.input_tensors:
                value_of(argument)
            args, kwargs = node.arguments.fill_in(values)
            results = keras.tree.flatten(operation(*args, **kwargs))
            values.update(zip(map(id, node.outputs), results, strict=True))
        return values[id(tensor)]

    return keras.tree.map_structure(value_of, outputs)
