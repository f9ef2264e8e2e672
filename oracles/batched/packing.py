"""Deciding which networks share a call: few calls, little padding, bounded memory."""

import math
from collections.abc import Sequence

import numpy as np

from oncozoo.oracles.batched.layers import Shape

Shapes = list[tuple[list[Shape], Shape]]

# Work is counted in multiply-adds per training step. A call's fixed cost per step equals about
# `spare` of them, so padding up to that much is cheaper than another call. Past `most`, a call
# outgrows the caches of a CPU; on a GPU the bound is its memory.
CPU = {"spare": 5e5, "most": 6e6}
GPU = {"spare": 2e9, "most": 2e10}
UPDATE = 32  # an optimizer step costs about as much as this many rows


def work(weights: Sequence[Shape], uses: Sequence[int], rows: int) -> float:
    return sum(math.prod(w) * (rows * n + UPDATE) for w, n in zip(weights, uses, strict=True))


def pack(
    shapes: dict[int, Shapes], sets: list[int], shape: Shape, rows: int, spare: float, most: float
) -> list[tuple[list[int], list[int]]]:
    """Split candidates of one structure, on all training sets, into (candidates, sets) blocks."""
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
    blocks: list[tuple[list[int], list[Shape]]] = []
    for c in sorted(flat, key=lambda c: -cost[c]):
        if blocks:
            members, padded = blocks[-1]
            padded = [tuple(map(max, a, b)) for a, b in zip(padded, flat[c], strict=True)]
            total = work(padded, uses, rows) * (len(members) + 1) * len(sets)
            useful = sum(cost[m] for m in [*members, c]) * len(sets)
            if total <= most and total - useful <= spare:
                blocks[-1] = ([*members, c], padded)
                continue
        blocks.append(([c], flat[c]))
    return [
        (members, part.tolist())
        for members, _ in blocks
        for part in np.array_split(
            sets, min(len(sets), math.ceil(cost[members[0]] * len(sets) / most))
        )
    ]
