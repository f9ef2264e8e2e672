"""Deciding which networks share a call: few calls, little padding, bounded memory."""

import math
from collections.abc import Collection, Sequence

import numpy as np

from oncozoo.oracles.batched.layers import Shape

Shapes = list[tuple[list[Shape], Shape]]

# Work is counted in multiply-adds per training step. A call's fixed cost per step equals about
# SPARE of them, so padding up to that much is cheaper than another call.
CPU_SPARE, GPU_SPARE = 5e5, 2e9
CACHED = 6e6  # a call with more work outgrows the caches of a CPU
UPDATE = 32  # an optimizer step costs about as much as this many rows
# Copies that a step holds of a weight (with its slots and gradient), and of a layer's values.
WEIGHT_COPIES, VALUE_COPIES = 8, 4
SHARE = 0.5  # of a GPU's memory for one call. The rest holds the data and the waiting networks.


def work(weights: Sequence[Shape], uses: Sequence[int], rows: int) -> float:
    return sum(math.prod(w) * (rows * n + UPDATE) for w, n in zip(weights, uses, strict=True))


def memory(weights: Sequence[Shape], uses: Sequence[int], rows: int) -> float:
    """An upper estimate of the bytes that one network's training step takes."""
    return 4 * sum(
        WEIGHT_COPIES * math.prod(w) + VALUE_COPIES * rows * n * (math.prod(w[:-1]) + w[-1])
        for w, n in zip(weights, uses, strict=True)
    )


def pack(
    shapes: dict[int, Shapes], sets: list[int], shape: Shape, rows: int, gpus: Collection[int] = ()
) -> list[tuple[list[int], list[int], float]]:
    """Split candidates of one structure, on all training sets, into (candidates, sets, work).

    `gpus` holds each GPU's bytes. Blocks then fit the smallest, and there is one for each GPU.
    """
    layers = next(iter(shapes.values()))
    inputs = [shape, *(output for _, output in layers[:-1])]
    # A kernel with three axes slides along its input; others are used once per row.
    uses = [
        given[0] if len(given) > 1 and weights[0][:-1] != given else 1
        for given, (weights, _) in zip(inputs, layers, strict=True)
        for _ in weights
    ]
    flat = {c: [w for weights, _ in own for w in weights] for c, own in shapes.items()}
    cost = {c: work(own, uses, rows) for c, own in flat.items()}

    def capacity(padded: list[Shape]) -> float:
        """How many networks of this size one call may hold."""
        if not gpus:
            return CACHED / work(padded, uses, rows)
        fitting = max(1, SHARE * min(gpus) // memory(padded, uses, rows))
        return min(fitting, math.ceil(len(flat) * len(sets) / len(gpus)))

    spare = GPU_SPARE if gpus else CPU_SPARE
    blocks: list[tuple[list[int], list[Shape]]] = []
    for c in sorted(flat, key=lambda c: -cost[c]):
        if blocks:
            members, padded = blocks[-1]
            padded = [tuple(map(max, a, b)) for a, b in zip(padded, flat[c], strict=True)]
            count = (len(members) + 1) * len(sets)
            useful = sum(cost[m] for m in [*members, c]) * len(sets)
            if count <= capacity(padded) and work(padded, uses, rows) * count - useful <= spare:
                blocks[-1] = ([*members, c], padded)
                continue
        blocks.append(([c], flat[c]))
    return [
        (members, part.tolist(), spare + work(padded, uses, rows) * len(members) * len(part))
        for members, padded in blocks
        for part in np.array_split(sets, min(len(sets), math.ceil(len(sets) / capacity(padded))))
    ]
