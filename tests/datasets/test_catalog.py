import hashlib
import io
import subprocess
import sys
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest

from oncozoo.datasets import CATALOG, InputError, limits, load, read
from oncozoo.datasets.catalog.fetch import fetch
from oncozoo.datasets.catalog.record import Source

BODY = bytes(range(256)) * 1024
SHA256 = hashlib.sha256(BODY).hexdigest()


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.delenv("ONCOZOO_DATA", raising=False)
    monkeypatch.setenv("ONCOZOO_CACHE", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (tmp_path / "data").mkdir()
    return tmp_path / "data"


class Owner(BaseHTTPRequestHandler):
    """/flaky breaks off halfway, /plain ignores ranges and /private wants a sign-in."""

    def do_GET(self):
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) * (self.path != "/plain")
        self.server.starts.append(start)
        self.send_response(403 if self.path == "/private" else 206 if start else 200)
        self.send_header("Content-Length", str(len(BODY) - start))
        self.end_headers()
        if self.path != "/private":
            self.wfile.write(
                BODY[start : start + len(BODY) // 2 if self.path == "/flaky" else None]
            )

    def log_message(self, *args):
        pass


@pytest.fixture
def owner():
    with HTTPServer(("127.0.0.1", 0), Owner) as server:
        server.starts, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_broken_download_resumes_and_is_cached(cache, owner, capsys):
    source = Source("x/file", f"{owner.url}/flaky", SHA256)
    assert fetch(source).read_bytes() == fetch(source).read_bytes() == BODY
    assert owner.starts == [0, len(BODY) // 2]
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize("path", ["/plain", "/whole"])
def test_a_stale_partial_file_is_replaced(cache, owner, path):
    (cache / "file.part").write_bytes(b"stale")
    assert fetch(Source("file", owner.url + path, SHA256)).read_bytes() == BODY


@pytest.mark.parametrize(
    ("path", "sha256", "problem"),
    [("/private", SHA256, "sign-in"), ("/whole", "0" * 64, "wrong SHA-256"), ("/x", "", "cannot")],
)
def test_a_failed_download_says_which_file_to_put_where(cache, owner, path, sha256, problem):
    with pytest.raises(InputError, match=problem) as error:
        fetch(Source("x/file", owner.url + path, sha256))
    assert f"Download {owner.url}{path}. Save it as {cache / 'x/file'}" in str(error.value)
    assert not (cache / "x/file").exists()


def test_a_local_copy_is_checked(cache, tmp_path, monkeypatch):
    monkeypatch.setenv("ONCOZOO_DATA", str(tmp_path))
    (tmp_path / "file").write_bytes(BODY)
    assert fetch(Source("file", sha256=SHA256)) == tmp_path / "file"
    with pytest.raises(InputError, match="not the file that the catalog describes"):
        fetch(Source("file", sha256="0" * 64))


def pack(path, name):
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr(name, BODY)
    else:
        with tarfile.open(path, "w:gz") as archive:
            member = tarfile.TarInfo(name)
            member.size = len(BODY)
            archive.addfile(member, io.BytesIO(BODY))
    return Source("folder", archive=path.name)


@pytest.mark.parametrize("archive", ["a.zip", "a.tar.gz"])
def test_archives_unpack_inside_their_folder_and_the_limit(cache, monkeypatch, archive):
    for name in ("../outside", str(cache / "outside")):
        with pytest.raises(InputError, match="outside the archive's folder"):
            fetch(pack(cache / archive, name))
    source = pack(cache / archive, "inner/file")
    with monkeypatch.context() as patch, pytest.raises(InputError, match="unpacks to more than"):
        patch.setattr(limits, "MAX_UNPACKED_BYTES", 1000)
        fetch(source)
    assert not (cache / "folder").exists()
    assert not list(cache.rglob("outside"))
    assert (fetch(source) / "inner/file").read_bytes() == BODY


@pytest.mark.parametrize(
    ("name", "sizes", "widths"),
    [
        ("wdbc", [357, 212], {"table": 30}),
        ("prostate_singh", [50, 52], {"table": 2135}),
        ("prostate_singh_full", [50, 52], {"table": 12600}),
        ("metabric", [1489, 491], {"clinical": 23, "expression": 400, "cnv": 200}),
        ("tcga_ov_stage", [24, 381, 80], {"expression": 321, "cnv": 24776}),
        ("tcga_ov_subtype", [135, 107, 109, 138], {"expression": 321, "cnv": 24776}),
        ("tcga_brca_survival", [136, 449], {"expression": 50, "image_features": 130}),
        ("tcga_lusc", [70, 31], {"table": 83}),
        ("tcga_brca_paired", [69, 21], {"rna": 1558, "cnv": 1333, "mutation": 21}),
    ],
)
def test_table_cohorts(shared, name, sizes, widths):
    cohort = load(name)
    assert list(np.bincount(cohort.labels)) == sizes
    assert {m: cohort.modalities[m].values.shape[1] for m in widths} == widths
    assert len(set(cohort.groups)) == len(cohort)
    assert (cohort.citation, cohort.terms) == (CATALOG[name].citation, CATALOG[name].terms)


def test_modalities_can_be_picked(shared):
    cohort = read([("genes", "metabric:expression"), (None, "metabric:clinical")], drop=["age"])
    assert {n: d.values.shape for n, d in cohort.modalities.items()} == {
        "genes": (1980, 400),
        "clinical": (1980, 22),
    }
    assert cohort.classes == load("metabric").classes
    with pytest.raises(InputError, match="Choose from: clinical, expression, cnv"):
        read("metabric:rna")


def test_reading_needs_no_heavy_library():
    code = (
        "import sys; from oncozoo.datasets import *; "
        "print({'tensorflow', 'tensorflow_datasets', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
