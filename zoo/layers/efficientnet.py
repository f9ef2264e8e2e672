"""EfficientNet-B0 (Tan and Le 2019) as one layer, with batch normalisation folded in."""

import os
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from oncozoo.datasets.errors import InputError
from oncozoo.layers import efficientnet_weights

# Each stage's kernel, first stride, expansion, width and number of blocks.
_STAGES = (
    (3, 1, 1, 16, 1),
    (3, 2, 6, 24, 2),
    (5, 2, 6, 40, 2),
    (3, 2, 6, 80, 3),
    (5, 1, 6, 112, 3),
    (5, 2, 6, 192, 4),
    (3, 1, 6, 320, 1),
)
# ImageNet's channel means and deviations, by which the weights expect pixels to be scaled.
MEAN = np.array([0.485, 0.456, 0.406], np.float32) * 255
SD = np.array([0.229, 0.224, 0.225], np.float32) * 255
_NORM_EPSILON = 1e-5  # PyTorch's, with which the weights were trained
OMIT_PUBLIC_WEIGHTS = ContextVar("omit_public_weights", default=False)  # when a model is saved


class _Conv(NamedTuple):
    name: str  # in timm's file
    norm: str | None  # its batch normalisation; None where it has a bias
    shape: tuple[int, int, int, int]
    stride: int = 1

    @property
    def depthwise(self) -> bool:
        return self.name.endswith("conv_dw")

    @property
    def width(self) -> int:
        return self.shape[2 if self.depthwise else 3]


def _blocks() -> Iterator[dict[str, _Conv]]:
    """The stem, the sixteen inverted residual blocks and the last convolution."""
    yield {"plain": _Conv("conv_stem", "bn1", (3, 3, 3, 32), 2)}
    incoming = 32
    for stage, (kernel, stride, expansion, width, count) in enumerate(_STAGES):
        for i in range(count):
            prefix, expanded, squeezed = f"blocks.{stage}.{i}.", incoming * expansion, incoming // 4
            norms = (f"{prefix}bn{n}" for n in (1, 2, 3))
            block = {}
            if expansion > 1:
                block["plain"] = _Conv(prefix + "conv_pw", next(norms), (1, 1, incoming, expanded))
            shape = (kernel, kernel, expanded, 1)
            block["depthwise"] = _Conv(prefix + "conv_dw", next(norms), shape, 1 if i else stride)
            block["squeeze"] = _Conv(prefix + "se.conv_reduce", None, (1, 1, expanded, squeezed))
            block["excite"] = _Conv(prefix + "se.conv_expand", None, (1, 1, squeezed, expanded))
            last = "conv_pwl" if expansion > 1 else "conv_pw"
            block["project"] = _Conv(prefix + last, next(norms), (1, 1, expanded, width))
            yield block
            incoming = width
    yield {"plain": _Conv("conv_head", "bn2", (1, 1, 320, 1280))}


_BLOCKS = tuple(_blocks())
BLOCKS = len(_BLOCKS)


@keras.saving.register_keras_serializable("oncozoo")
class Backbone(keras.layers.Layer):
    """Blocks `start` to `stop` of EfficientNet-B0 with ImageNet weights, frozen by default.

    Block 0 takes RGB values from 0 to 255 at any size, and block 17 gives 1,280 maps at a 32nd
    of it.

    Args:
        start: The first block.
        stop: The block after the last.
        weights: A local safetensors file in timm's layout, in place of the public one.
        trainable: Whether training changes the weights.
        reference: The repository and hash of the weights, as a saved config holds them. With it
            nothing is read: the values come from the saved model, or from `load_pretrained`.

    Example:
        >>> Backbone()(np.zeros((1, 64, 96, 3), "float32")).shape.as_list()
        [1, 2, 3, 1280]
    """

    def __init__(
        self,
        start: int = 0,
        stop: int = BLOCKS,
        weights: str | os.PathLike[str] | None = None,
        trainable: bool = False,
        reference: dict[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        # The pretrained weights stay in float32 under any mixed-precision policy.
        super().__init__(trainable=trainable, **kwargs | {"dtype": "float32"})
        if not 0 <= start < stop <= BLOCKS:
            raise ValueError(f"Blocks must lie in 0 to {BLOCKS}, not {start} to {stop}.")
        self.start, self.stop = start, stop
        self.file = None if reference else efficientnet_weights.local_file(weights)
        self.sha256 = (
            efficientnet_weights.sha256_of(self.file) if self.file else efficientnet_weights.SHA256
        )
        self.repository = (
            efficientnet_weights.REPOSITORY if self.sha256 == efficientnet_weights.SHA256 else None
        )
        if reference:
            self.repository, self.sha256 = reference["repository"], reference["sha256"]
        self.kernels = [self.add_weight(conv.shape, "zeros") for conv in self._convs]
        self.biases = [self.add_weight((conv.width,), "zeros") for conv in self._convs]
        self.built = True
        if not reference:
            self.load_pretrained()

    @property
    def width(self) -> int:
        """The number of maps that come out."""
        return self._convs[-1].width

    @property
    def _convs(self) -> list[_Conv]:
        return [conv for block in _BLOCKS[self.start : self.stop] for conv in block.values()]

    def call(self, x: tf.Tensor) -> tf.Tensor:
        with tf.init_scope():
            if not self.kernels[0].numpy().any():
                raise ValueError(
                    f"{self.name} was made from a config, and has no weights yet. Load or set the "
                    "model's weights, or call the layer's load_pretrained()."
                )
        x = tf.cast(x, tf.float32)
        if self.start == 0:
            x = (x - MEAN) / SD
        for block in _BLOCKS[self.start : self.stop]:
            y = _swish(self._apply(block["plain"], x)) if "plain" in block else x
            if "depthwise" in block:
                y = _swish(self._apply(block["depthwise"], y))
                gate = _swish(self._apply(block["squeeze"], tf.reduce_mean(y, (1, 2), True)))
                y = self._apply(
                    block["project"], y * tf.sigmoid(self._apply(block["excite"], gate))
                )
                y = x + y if x.shape[-1] == y.shape[-1] else y
            x = y
        return x

    def compute_output_shape(self, shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        stride = int(np.prod([conv.stride for conv in self._convs]))
        sides = (side and -(-side // stride) for side in shape[1:3])
        return (shape[0], *sides, self.width)

    def get_config(self) -> dict[str, Any]:
        reference = {"repository": self.repository, "sha256": self.sha256}
        settings = {"start": self.start, "stop": self.stop, "reference": reference}
        return keras.layers.Layer.get_config(self) | settings

    def load_pretrained(self) -> None:
        """Sets the pretrained weights, and downloads them if this machine does not have them."""
        self.set_weights(self._pretrained())

    def save_own_variables(self, store: Any) -> None:
        """One flat array, which loads many times as fast as one array per weight."""
        flat = _flat(self.get_weights())
        may_omit = OMIT_PUBLIC_WEIGHTS.get() and self.repository
        omit = may_omit and np.array_equal(flat, _flat(self._pretrained()))
        store["flat"] = flat[:0] if omit else flat

    def load_own_variables(self, store: Any) -> None:
        flat = np.asarray(store["flat"])
        if not flat.size:
            return self.load_pretrained()
        ends = np.cumsum([np.prod(weight.shape) for weight in self.weights])
        for weight, values in zip(self.weights, np.split(flat, ends[:-1]), strict=True):
            weight.assign(values.reshape(weight.shape))

    def _apply(self, conv: _Conv, x: tf.Tensor) -> tf.Tensor:
        i, padding = self._convs.index(conv), "SAME"
        if conv.stride > 1:  # PyTorch pads both sides alike; TensorFlow's SAME would not
            edge = [conv.shape[0] // 2] * 2
            x, padding = tf.pad(x, [[0, 0], edge, edge, [0, 0]]), "VALID"
        convolve = tf.nn.depthwise_conv2d if conv.depthwise else tf.nn.conv2d
        x = convolve(x, self.kernels[i].value, [1, conv.stride, conv.stride, 1], padding)
        return tf.nn.bias_add(x, self.biases[i].value)

    def _pretrained(self) -> list[np.ndarray]:
        tensors = efficientnet_weights.load(self.repository, self.sha256, self.file)
        try:
            kernels, biases = zip(*(_folded(conv, tensors) for conv in self._convs), strict=True)
        except (KeyError, ValueError) as error:
            raise InputError(
                f"{self.file} does not hold EfficientNet-B0 in timm's layout ({error}). "
                f"Name the {efficientnet_weights.FILE} of {efficientnet_weights.REPOSITORY}, or of "
                "a model tuned from it."
            ) from error
        return [*kernels, *biases]


def _folded(conv: _Conv, tensors: dict[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The kernel and bias that do the work of a convolution and its batch normalisation."""
    kernel = tensors[f"{conv.name}.weight"].astype(np.float32)
    if conv.norm:
        gain, shift, mean, variance = (
            tensors[f"{conv.norm}.{part}"].astype(np.float32)
            for part in ("weight", "bias", "running_mean", "running_var")
        )
        scale = gain / np.sqrt(variance + _NORM_EPSILON)
        kernel, bias = kernel * scale[:, None, None, None], shift - mean * scale
    else:
        bias = tensors[f"{conv.name}.bias"].astype(np.float32)
    kernel = kernel.transpose((2, 3, 0, 1) if conv.depthwise else (2, 3, 1, 0))
    if kernel.shape != conv.shape:
        raise ValueError(f"{conv.name} has the shape {kernel.shape}")
    return kernel, bias


def _flat(arrays: list[np.ndarray]) -> np.ndarray:
    return np.concatenate([array.ravel() for array in arrays])


def _swish(x: tf.Tensor) -> tf.Tensor:
    # tf.nn.silu has a custom gradient, which a SavedModel cannot hold.
    return x * tf.sigmoid(x)
