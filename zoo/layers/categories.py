"""Matching categories as people write them."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from oncozoo.layers.tables import plain

# Applied in turn to text in lower case. Signs, ranges and decimal points keep their meaning.
REWRITES = (
    (r"^(?:stage|grade)[\s_:.-]*(\w)|^g(\d)$", r"\1\2"),
    (r"[\s_,;:!'\x22()\[\]]+|\.+$|[.-](\pL)", r"\1"),
)
SYNONYMS = {
    "m": "male",
    "man": "male",
    "f": "female",
    "woman": "female",
    "pos": "positive",
    "+": "positive",
    "neg": "negative",
    "-": "negative",
    "y": "yes",
    "true": "yes",
    "n": "no",
    "false": "no",
} | {
    roman + part: f"{number}{part}"
    for number, roman in enumerate(["i", "ii", "iii", "iv"], 1)
    for part in ("", "a", "b", "c")
}


def category_key(words: tf.Tensor) -> tf.Tensor:
    """Reduces words to what all spellings of their category share.

    Args:
        words: A vector of strings.

    Returns:
        Their keys.

    Example:
        >>> category_key(tf.constant(["Stage IV", "4", "M", "Positive."])).numpy().tolist()
        [b'4', b'4', b'male', b'positive']
    """
    keys = plain(words)
    for pattern, rewrite in REWRITES:
        keys = tf.strings.regex_replace(keys, pattern, rewrite)
    is_synonym = keys[:, None] == list(SYNONYMS)
    meant = tf.gather(list(SYNONYMS.values()), tf.argmax(is_synonym, 1))
    return tf.where(tf.reduce_any(is_synonym, 1), meant, keys)


@keras.saving.register_keras_serializable("oncozoo")
class Spelling(keras.Layer):
    """Respells text as the category of its column that has the same key.

    It returns the text, and 1 for each cell that is neither empty nor a category, or else 0.
    """

    def __init__(self, columns: Sequence[int], categories: Sequence[str], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.columns, self.categories = list(columns), list(categories)
        words = tf.constant(self.categories)
        self._words, self._keys = plain(words).numpy(), category_key(words).numpy()

    def call(self, text: tf.Tensor) -> list[tf.Tensor]:
        words, places = tf.unique(tf.reshape(text, [-1]))
        places = tf.reshape(places, tf.shape(text))
        asked, words = tf.gather(places, self.columns, axis=1), plain(words)
        count = len(self.categories)
        # Of two categories with one key, the one that is spelled as the text wins.
        number = tf.where(tf.gather(category_key(words), asked) == self._keys, tf.range(count), -1)
        number = tf.where(tf.gather(words, asked) == self._words, count + tf.range(count), number)
        best = tf.math.unsorted_segment_max(tf.transpose(number), self.columns, text.shape[1])
        best = tf.transpose(best)
        respelled = tf.where(best >= 0, tf.gather(self.categories, best % count), text)
        is_unknown = (best < 0) & tf.gather(words != "", places)
        return [respelled, tf.cast(is_unknown, tf.float32)]

    def compute_output_spec(self, text: keras.KerasTensor) -> list[keras.KerasTensor]:
        return [keras.KerasTensor(text.shape, "string"), keras.KerasTensor(text.shape)]

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "columns": self.columns, "categories": self.categories}
