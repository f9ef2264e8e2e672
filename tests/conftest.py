from pathlib import Path

import pytest

import oncozoo  # noqa: F401  (quietens TensorFlow before any test imports it)

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ONCOZOO_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def shared(monkeypatch):
    """The folder of real cohorts beside the checkout, set as the catalog's local copies."""
    if not SHARED.is_dir():
        pytest.skip("no ../shared/data")
    monkeypatch.setenv("ONCOZOO_DATA", str(SHARED))
    return SHARED
