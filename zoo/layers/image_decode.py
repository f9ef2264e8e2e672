"""From encoded image bytes to arrays, inside the model, so that training and serving agree."""

from collections.abc import Sequence
from typing import Any, Self

import keras
import tensorflow as tf

from oncozoo.datasets.images.pixels import SHADES, WIDENED
from oncozoo.layers.image_size import FitArea, Square

_PNG = b"\x89PNG"
_JPEG = b"\xff\xd8"
_MISSING_SIDE = 32
_BATCH_PIXELS = 448 * 448  # small images share calls up to this; beyond it they leave the cache
_AT_ONCE = 4  # batches in work, which keeps the cores busy between one's small operations


@tf.function(input_signature=[tf.TensorSpec((), tf.string)], autograph=False)
def decode(data: tf.Tensor) -> tf.Tensor:
    """The uint8 RGB pixels of a PNG, JPEG or BMP image. An empty string gives a black square."""
    head = tf.strings.substr(data, 0, 4)
    kinds = [
        (tf.equal(data, b""), lambda: tf.zeros((_MISSING_SIDE, _MISSING_SIDE, 3), tf.uint8)),
        (tf.equal(head, _PNG), lambda: _png(data)),
        # The accurate transform gives the same pixels as Pillow and other readers.
        (
            tf.equal(tf.strings.substr(head, 0, 2), _JPEG),
            lambda: tf.io.decode_jpeg(data, 3, dct_method="INTEGER_ACCURATE"),
        ),
    ]
    pixels = tf.case(kinds, lambda: tf.io.decode_bmp(data, 3))
    return tf.ensure_shape(pixels, (None, None, 3))


def _png(data: tf.Tensor) -> tf.Tensor:
    """The rules of `oncozoo.datasets.images.pixels`, for 16 bits and for transparency."""
    depth, colour = tf.unstack(tf.io.decode_raw(tf.strings.substr(data, 24, 2), tf.uint8), 2)

    def wide() -> tf.Tensor:
        values = tf.cast(tf.io.decode_png(data, 4, tf.uint16), tf.int32)
        rgb, alpha = values[..., :3], values[..., 3:]
        shades = tf.cond(
            tf.reduce_all(tf.equal(rgb % WIDENED, 0)),
            lambda: rgb // WIDENED,
            lambda: tf.cast(tf.gather(SHADES, rgb), tf.int32),
        )
        return _on_white(tf.concat([shades, alpha // 256], -1))

    def clear_palette() -> tf.Tensor:
        """Asked for alpha from a palette that has none, TensorFlow returns stray bytes."""
        header = tf.raw_ops.StringSplitV2(input=[data], sep=b"IDAT", maxsplit=1).values[:1]
        return tf.size(tf.raw_ops.StringSplitV2(input=header, sep=b"tRNS").values) > 1

    def narrow() -> tf.Tensor:
        return tf.cond(
            tf.cond(tf.equal(colour, 3), clear_palette, lambda: tf.cast(colour, tf.int32) > 3),
            lambda: _on_white(tf.cast(tf.io.decode_png(data, 4), tf.int32)),
            lambda: tf.io.decode_png(data, 3),
        )

    return tf.cond(tf.equal(depth, 16), wide, narrow)


def _on_white(rgba: tf.Tensor) -> tf.Tensor:
    return tf.cast(255 - ((255 - rgba[..., :3]) * rgba[..., 3:] + 127) // 255, tf.uint8)


@keras.saving.register_keras_serializable("oncozoo")
class EachImage(keras.layers.Layer):
    """Decodes the images of a batch and passes them through `steps`, a few of one size at a time.

    Images may differ in size, as long as the steps end in one shape. Memory does not grow with
    the batch, and no result depends on the other images in it.
    """

    def __init__(
        self, steps: Sequence[keras.layers.Layer], output_dtype: str = "float32", **kwargs: Any
    ) -> None:
        super().__init__(**kwargs | {"trainable": False, "autocast": False})
        self.steps, self.output_dtype = list(steps), output_dtype
        self._one = tuple(_through(self.steps, keras.KerasTensor((1, None, None, 3))).shape[1:])
        self.built, self.supports_jit = True, False  # XLA has no strings

    def call(self, data: tf.Tensor) -> tf.Tensor:
        count, padded = tf.size(data), tf.concat([data, [b""]], 0)
        most = _BATCH_PIXELS if all(map(_treats_images_apart, self.steps)) else 0

        def pixels(i: tf.Tensor) -> tf.Tensor:
            """The first step makes images of many sizes alike, and saves a full-size float copy."""
            decoded = decode(padded[i])[None]
            return self.steps[0](decoded) if self._resizes else tf.cast(decoded, tf.float32)

        def can_join(i: tf.Tensor, image: tf.Tensor, batch: tf.Tensor) -> tf.Tensor:
            is_alike = tf.reduce_all(tf.shape(image)[1:] == tf.shape(batch)[1:])
            return (i < count) & is_alike & (tf.size(batch) + tf.size(image) <= 3 * most)

        def join(i: tf.Tensor, image: tf.Tensor, batch: tf.Tensor) -> list[tf.Tensor]:
            return [i + 1, pixels(i + 1), tf.concat([batch, image], 0)]

        def encode_batch(i: tf.Tensor, image: tf.Tensor, results: tf.TensorArray) -> list[Any]:
            shapes = [i.shape, image.shape, tf.TensorShape([None, *image.shape[1:]])]
            stop, following, batch = tf.while_loop(
                can_join, join, [i + 1, pixels(i + 1), image], shapes
            )
            values = _through(self.steps[self._resizes :], batch)
            if self.output_dtype == "uint8":
                values = tf.clip_by_value(values + 0.5, 0, 255)
            values = tf.ensure_shape(tf.cast(values, self.output_dtype), (None, *self._one))
            return [stop, following, results.scatter(tf.range(i, stop), values)]

        start = [tf.constant(0), pixels(tf.constant(0))]
        results = tf.TensorArray(self.output_dtype, count, element_shape=self._one)
        *_, results = tf.while_loop(
            lambda i, *_: i < count, encode_batch, [*start, results], parallel_iterations=_AT_ONCE
        )
        return tf.ensure_shape(results.stack(), (data.shape[0], *self._one))

    def compute_output_spec(self, data: keras.KerasTensor) -> keras.KerasTensor:
        return keras.KerasTensor((data.shape[0], *self._one), self.output_dtype)

    def get_config(self) -> dict[str, Any]:
        steps = [keras.saving.serialize_keras_object(step) for step in self.steps]
        return super().get_config() | {"steps": steps, "output_dtype": self.output_dtype}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        steps = [keras.saving.deserialize_keras_object(step) for step in config["steps"]]
        return cls(steps, **{key: value for key, value in config.items() if key != "steps"})

    @property
    def _resizes(self) -> bool:
        return bool(self.steps) and isinstance(self.steps[0], Square | FitArea)


def _through(steps: Sequence[keras.layers.Layer], x: Any) -> Any:
    for step in steps:
        x = step(x)
    return x


def _treats_images_apart(step: keras.layers.Layer) -> bool:
    """Our layers and Keras's do. A user's own may take its statistics from a whole batch."""
    return type(step).__module__.startswith(("oncozoo.", "keras"))
