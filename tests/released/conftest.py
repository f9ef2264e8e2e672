import zipfile
from pathlib import Path

import pytest


@pytest.fixture
def pins(tmp_path, monkeypatch):
    """Makes a fresh copy of the pins the working directory."""
    with zipfile.ZipFile(Path(__file__).with_name("pins.zip")) as archive:
        archive.extractall(tmp_path)
    monkeypatch.chdir(tmp_path)
