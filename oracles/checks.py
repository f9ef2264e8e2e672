"""Checks of arguments."""

from typing import Any


def whole_number(name: str, value: Any, least: int) -> int | None:
    """An optional argument as an int. Raises ValueError, with its `name`, if it is below `least`
    or not a whole number."""
    if value is None:
        return None
    if not hasattr(value, "__index__") or value < least:
        raise ValueError(f"`{name}` must be a whole number from {least}, not {value!r}.")
    return int(value)
