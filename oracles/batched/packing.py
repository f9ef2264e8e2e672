"""Deciding which networks share a call: few calls, little padding, bounded memory."""

import math
from collections.abc import Collection, Sequence

import numpy as np

from oncozoo.oracles.batched.layers import Shape
from oncozoo.oracles.batched.plan import LayerShapes

# Work is counted in multiply-adds per training step. A call has a fixed cost per step of about this
# much, so padding that wastes less is cheaper than another call.
CPU_CALL_COST, GPU_CALL_COST = 5e5, 2e9
CPU_MOST_WORK = 6e6  # a call with more outgrows the caches of a CPU
UPDATE_ROWS = 32  # an optimizer step costs about as much as this many rows
# Copies that a step holds of a weight (with its slots and gradient), and of a layer's values.
WEIGHT_COPIES, VALUE_COPIES = 8, 4
GPU_SHARE = 0.5  # of the memory for one call. The rest holds the data and the waiting networks.


def work(weights: Sequence[Shape], uses: Sequence[int], rows: int) -> float:
    """One network's work per step. `uses` says how often each weight is applied to a row."""
    return sum(math.prod(w) * (rows * n + UPDATE_ROWS) for w, n in zip(weights, uses, strict=True))


def memory(weights: Sequence[Shape], uses: Sequence[int], rows: int) -> float:
    """An upper estimate of the bytes that one network's training step takes."""
    return 4 * sum(
        WEIGHT_COPIES * math.prod(w) + VALUE_COPIES * rows * n * (math.prod(w[:-1]) + w[-1])
        for w, n in zip(weights, uses, strict=True)
    )


def pack(
    shapes: dict[int, LayerShapes],
    sets: list[int],
    shape: Shape,
    rows: int,
    gpus: Collection[int] = (),
) -> list[tuple[list[int], list[int], float]]:
    """Split candidates of one structure, on all training sets, into (candidates, sets, work).

    `gpus` holds each GPU's bytes. Blocks then fit the smallest, and there is one for each GPU.
    """
    layers = next(iter(shapes.values()))
    inputs = [shape, *(output for _, output in layers[:-1])]
    # A kernel with three axes slides along its input; others are used once per row.
    uses = [
        input_shape[0] if len(input_shape) > 1 and weights[0][:-1] != input_shape else 1
        for input_shape, (weights, _) in zip(inputs, layers, strict=True)
        for _ in weights
    ]
    weight_shapes = {c: [w for weights, _ in shapes[c] for w in weights] for c in shapes}
    cost = {c: work(weight_shapes[c], uses, rows) for c in shapes}

    def capacity(padded: list[Shape]) -> float:
        """How many networks of this size one call may hold."""
        if not gpus:
            return CPU_MOST_WORK / work(padded, uses, rows)
        fitting = max(1, GPU_SHARE * min(gpus) // memory(padded, uses, rows))
        return min(fitting, math.ceil(len(weight_shapes) * len(sets) / len(gpus)))

    call_cost = GPU_CALL_COST if gpus else CPU_CALL_COST
    blocks: list[tuple[list[int], list[Shape]]] = []
    for c in sorted(weight_shapes, key=lambda c: -cost[c]):
        if blocks:
            members, padded = blocks[-1]
            padded = [tuple(map(max, a, b)) for a, b in zip(padded, weight_shapes[c], strict=True)]
            count = (len(members) + 1) * len(sets)
            useful = sum(cost[m] for m in [*members, c]) * len(sets)
            wasted = work(padded, uses, rows) * count - useful
            if count <= capacity(padded) and wasted <= call_cost:
                blocks[-1] = ([*members, c], padded)
                continue
        blocks.append(([c], weight_shapes[c]))
    return [
        (members, part.tolist(), call_cost + work(padded, uses, rows) * len(members) * len(part))
        for members, padded in blocks
        for part in np.array_split(sets, min(len(sets), math.ceil(len(sets) / capacity(padded))))
    ]
