"""Downloads from a server on loopback, local copies, and what is made from them."""

import hashlib
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pandas as pd
import pytest
import rdata

from oncozoo.datasets import InputError
from oncozoo.datasets.catalog import conversions
from oncozoo.datasets.catalog.fetch import fetch
from oncozoo.datasets.catalog.record import Archive, Converted, Download, Folder

BODY = b"a,b\n" + b"1,2\n" * 10_000
SHA256 = hashlib.sha256(BODY).hexdigest()


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.delenv("ONCOZOO_DATA", raising=False)
    monkeypatch.setenv("ONCOZOO_CACHE", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("pooch.core.time.sleep", lambda seconds: None)
    (tmp_path / "data").mkdir()
    return tmp_path / "data"


class Owner(BaseHTTPRequestHandler):
    """/flaky breaks off halfway the first time, and /private wants a sign-in."""

    def do_GET(self):
        broken = self.path == "/flaky" and self.path not in self.server.asked
        self.server.asked.append(self.path)
        body = b"" if self.path == "/private" else BODY
        self.send_response(200 if body else 403)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if broken else body)

    def log_message(self, *args):
        pass


@pytest.fixture
def owner():
    with HTTPServer(("127.0.0.1", 0), Owner) as server:
        server.asked, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_broken_download_is_tried_again_and_cached(cache, owner):
    source = Download("x/file", f"{owner.url}/flaky", SHA256)
    assert fetch(source).read_bytes() == fetch(source).read_bytes() == BODY
    assert owner.asked == ["/flaky"] * 2


def test_a_damaged_file_in_the_cache_is_replaced(cache, owner):
    (cache / "file").write_bytes(b"stale")
    assert fetch(Download("file", f"{owner.url}/file", SHA256)).read_bytes() == BODY


@pytest.mark.parametrize(
    ("path", "sha256", "cause"), [("/private", SHA256, "403"), ("/a", "0" * 64, "wrong SHA-256")]
)
def test_a_failed_download_says_which_file_to_put_where(cache, owner, path, sha256, cause):
    with pytest.raises(InputError, match=cause) as error:
        fetch(Download("x/file", owner.url + path, sha256))
    assert f"save it as {cache / 'x/file'}." in str(error.value)
    assert not list((cache / "x").iterdir())


def test_a_local_copy_is_checked(cache, owner, tmp_path, monkeypatch):
    monkeypatch.setenv("ONCOZOO_DATA", str(tmp_path))
    (tmp_path / "file").write_bytes(BODY)
    assert fetch(Download("file", owner.url, SHA256)) == tmp_path / "file"
    with pytest.raises(InputError, match="not the file that the catalog describes"):
        fetch(Download("file", owner.url, "0" * 64))
    assert owner.asked == []


def test_a_folder_that_arrived_in_part_is_completed(cache, owner, tmp_path):
    (registry := tmp_path / "registry.txt").write_text(f"a {SHA256}\nb {SHA256}\n")
    (cache / "images").mkdir()
    (cache / "images/a").write_bytes(BODY)
    folder = fetch(Folder("images", owner.url, registry))
    assert (sorted(path.name for path in folder.iterdir()), owner.asked) == (["a", "b"], ["/b"])


def test_a_table_is_converted_once_and_a_local_copy_needs_no_download(cache, owner, monkeypatch):
    original = Download("originals/file", f"{owner.url}/file", SHA256)
    source = Converted("x/first.tsv", lambda path: pd.read_csv(path, nrows=1), (original,))
    assert fetch(source).read_text() == "a\tb\n1\t2\n"
    (cache / original.path).unlink()
    assert fetch(source) == cache / "x/first.tsv"
    monkeypatch.setenv("ONCOZOO_DATA", str(cache))
    monkeypatch.setenv("ONCOZOO_CACHE", str(cache / "empty"))
    assert (fetch(source), owner.asked) == (cache / "x/first.tsv", ["/file"])


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_an_archive_is_unpacked_whole_or_not_at_all(cache, tmp_path, kind):
    name = {"zip": "a.zip", "gztar": "a.tar.gz"}[kind]
    source = Archive("folder", name, "the owner's page")
    with pytest.raises(InputError, match=f"from the owner's page, and save it as {cache / name}"):
        fetch(source)
    (tmp_path / "files/inner").mkdir(parents=True)
    (tmp_path / "files/inner/file").write_bytes(BODY)
    shutil.make_archive(cache / "a", kind, tmp_path / "files")
    whole = (cache / name).read_bytes()
    (cache / name).write_bytes(whole[: len(whole) // 2])
    with pytest.raises(InputError, match="cannot be unpacked" if kind == "zip" else "unfinished"):
        fetch(source)
    assert not (cache / "folder").exists()
    (cache / name).write_bytes(whole)
    assert (fetch(source) / "inner/file").read_bytes() == BODY


def test_the_ovarian_r_file_gives_expression_and_subtypes(tmp_path):
    genes = pd.DataFrame({"UNIQID": ["ABAT", "ACTB"], "TCGA.04.1331_PRO.C5": [0.5, -1.0]})
    rdata.write_rda(file := tmp_path / "hgsc.rda", {"hgsc": genes})
    assert conversions.ovarian_expression(file).to_dict("list") == {
        "gene": ["ABAT", "ACTB"],
        "TCGA-04-1331": [0.5, -1.0],
    }
    assert conversions.ovarian_subtypes(file).to_numpy().tolist() == [["TCGA-04-1331", "PRO.C5"]]


def test_genes_take_their_current_symbols(tmp_path):
    (hgnc := tmp_path / "hgnc.tsv").write_text(
        "symbol\tprev_symbol\talias_symbol\nKMT2A\tMLL\tTWIN\nTP53\t\tp53|TWIN|ATM\nATM\t\t\n"
    )
    (omics := tmp_path / "omics.csv").write_text(
        "case_id,p53_cnv,MLL_cnv,ATM_cnv,TWIN_cnv,ATM_mut\nb,1,2,3,4,0\na,5,6,7,8,1\nb,1,2,3,4,0\n"
    )
    assert conversions.porpoise_genes("_cnv", omics, hgnc).to_dict("split", index=False) == {
        "columns": ["sample_id", "ATM", "KMT2A", "TP53"],
        "data": [["a", 7, 6, 5], ["b", 3, 2, 1]],
    }
