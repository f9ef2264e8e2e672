"""EfficientNet-B0's ImageNet weights: from Hugging Face by name and hash, or from a file."""

import hashlib
import os
import warnings
from functools import lru_cache
from pathlib import Path

import numpy as np

from oncozoo.datasets.errors import InputError

REPOSITORY = "timm/efficientnet_b0.ra_in1k"
SHA256 = "d569899762ea9b1384ee07f4af64805cf8caa1c55f9253ebb1080dc40e87a2cd"
FILE = "model.safetensors"
VARIABLE = "ONCOZOO_BACKBONE"


def local_file(weights: str | os.PathLike[str] | None = None) -> Path | None:
    """The file or folder that the caller or ONCOZOO_BACKBONE names, if either does."""
    if not (named := weights or os.environ.get(VARIABLE)):
        return None
    path = Path(named).expanduser()
    path = path / FILE if path.is_dir() else path
    if not path.is_file():
        raise InputError(f"{path} does not exist. Name the {FILE} of {REPOSITORY}.")
    return path


def sha256_of(path: Path) -> str:
    """The hash of a safetensors file."""
    return _read(path, path.stat().st_mtime_ns)[0]


def load(repository: str | None, sha256: str, path: Path | None = None) -> dict[str, np.ndarray]:
    """The tensors with this hash, under timm's names. Never any others."""
    path = path or local_file()
    if repository and (path is None or sha256_of(path) != sha256):
        path = _download(repository)
    if path is None:
        raise InputError(f"The backbone came from a local file. Set {VARIABLE} to that file.")
    actual, tensors = _read(path, path.stat().st_mtime_ns)
    if actual != sha256:
        raise InputError(
            f"{path} has the SHA-256 {actual}, and the model needs {sha256}. Remove it to fetch it "
            f"again, or set {VARIABLE} to the right file."
        )
    return tensors


def _download(repository: str) -> Path:
    with warnings.catch_warnings():  # in a notebook, its progress bars ask for ipywidgets
        warnings.filterwarnings("ignore", "IProgress not found")
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(repository, FILE), str):
        return Path(cached)
    try:
        return Path(hf_hub_download(repository, FILE))
    except Exception as error:  # the client's network errors share no base class
        raise InputError(
            f"Could not fetch {FILE} of {repository} from Hugging Face ({type(error).__name__}). "
            f"Download it elsewhere, and set {VARIABLE} to its path."
        ) from error


@lru_cache(maxsize=1)
def _read(path: Path, modified: int) -> tuple[str, dict[str, np.ndarray]]:
    """The file's hash and tensors. `modified` is there so that a changed file is read again."""
    from safetensors import SafetensorError
    from safetensors.numpy import load

    data = path.read_bytes()
    try:
        return hashlib.sha256(data).hexdigest(), load(data)
    except SafetensorError as error:
        raise InputError(
            f"{path} is not a whole safetensors file. Replace it with the {FILE} of {REPOSITORY}."
        ) from error
