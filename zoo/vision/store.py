"""Bytes on disk by key, checked when read and bounded in size."""

import sqlite3
import zlib
from contextlib import suppress
from pathlib import Path

import diskcache

MAX_BYTES = 4 * 10**9  # the bound that the manual states
_DISK_FAULTS = (OSError, sqlite3.Error, diskcache.Timeout)
_CHECKSUM_BYTES = 4
_WAIT_SECONDS = 5  # for another process's write; after that, encoding again is quicker


class Store:
    """A cache that drops what was unused for longest.

    Where the disk is full or read-only, or an entry is damaged, `get` finds nothing and the caller
    does the work again.

    Attributes:
        largest_entry: The most bytes that one key may hold.
    """

    def __init__(self, folder: Path, max_bytes: int = MAX_BYTES) -> None:
        self.largest_entry = max_bytes // 64  # so that one slide cannot push out a cohort
        self._cache: diskcache.Cache | None = None
        with suppress(*_DISK_FAULTS):
            folder.mkdir(0o700, parents=True, exist_ok=True)  # it holds patients' images
            self._cache = diskcache.Cache(
                folder,
                timeout=_WAIT_SECONDS,
                # diskcache writes first and evicts afterwards, which needs room for an entry.
                size_limit=max_bytes - self.largest_entry,
                eviction_policy="least-recently-used",
                cull_limit=0,  # `put` evicts
            )

    def get(self, key: str) -> bytes | None:
        """The bytes that were put under this key, if they are still there and whole."""
        with suppress(*_DISK_FAULTS):
            if self._cache is not None and (entry := self._cache.get(key)):
                data = entry[_CHECKSUM_BYTES:]
                if entry[:_CHECKSUM_BYTES] == _checksum(data):
                    return data
        return None

    def put(self, key: str, data: bytes) -> None:
        """Keeps the bytes, unless they are more than `largest_entry`."""
        if self._cache is not None and len(data) <= self.largest_entry:
            with suppress(*_DISK_FAULTS):
                self._cache.set(key, _checksum(data) + data)
                if self._cache.volume() > self._cache.size_limit:
                    self._cache.cull()

    def close(self) -> None:
        if self._cache is not None:
            self._cache.close()


def _checksum(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(_CHECKSUM_BYTES)
