"""model.keras: checking it, and writing it so that older Keras can read it."""

import hashlib
import io
import json
import zipfile
from pathlib import Path
from typing import Any

from oncozoo.storage.manifest import Manifest

KERAS_FILE = "model.keras"


def is_intact(folder: Path, manifest: Manifest) -> bool:
    """Whether a folder has the model.keras that its manifest describes."""
    path = folder / KERAS_FILE
    return path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() == manifest.sha256


def portable(path: Path) -> bytes:
    """A .keras file less its initializers' unset arguments, which older Keras may not know."""

    def trim(node: dict[str, Any]) -> dict[str, Any]:
        if node.get("module") == "keras.initializers":
            node["config"] = {k: v for k, v in node["config"].items() if v is not None}
        return node

    with zipfile.ZipFile(path) as old, zipfile.ZipFile(buffer := io.BytesIO(), "w") as new:
        for item in old.infolist():
            content = old.read(item)
            if item.filename == "config.json":
                content = json.dumps(json.loads(content, object_hook=trim)).encode()
            new.writestr(item, content)
    return buffer.getvalue()
