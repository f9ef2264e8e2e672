"""Encodings, compression, archives and folders."""

import bz2
import gzip
import io
import lzma
import tarfile
import zipfile

import numpy as np
import pytest
from grid_tools import CASES, NOTHING, lone, matrix, texts

from oncozoo.datasets import InputError, limits
from oncozoo.datasets.formats.files import holds_tables, read_labels_table, read_tables
from oncozoo.datasets.opening import text as opening
from oncozoo.datasets.opening.archives import unpacked

TABLE = "sample,Größe (µm),note\r\nMüller,1.5,1\u20132 °C\r\nb,2.5,métastase\r\n"
EXPECTED = {
    "sample": ["Müller", "b"],
    "Größe (µm)": ["1.5", "2.5"],
    "note": ["1\u20132 °C", "métastase"],
}


def zipped(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def tarred(members, mode="w:gz"):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode=mode) as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content.encode())
            archive.addfile(member, io.BytesIO(content.encode()))
    return buffer.getvalue()


@pytest.mark.parametrize("pack", [bytes, gzip.compress, bz2.compress, lzma.compress])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
)
def test_content_tells_encoding_and_compression(write, encoding, pack):
    assert texts(lone(write("table.csv.gz", pack(TABLE.encode(encoding))))) == EXPECTED


@pytest.mark.parametrize(
    ("encoding", "header"),
    [
        ("gbk", "性别,年龄,肿瘤分期"),
        ("cp932", "患者,年齢,ステージ"),
        ("cp1251", "пол,возраст,опухоль"),
    ],
)
def test_other_code_pages(write, encoding, header):
    assert lone(write("t.csv", f"{header}\n1,2,3\n".encode(encoding))).header == header.split(",")


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_may_come_late(write, monkeypatch, encoding):
    monkeypatch.setattr(opening, "BLOCK", 64)
    content = "sample,a\n" + "".join(f"s{i},{i}\n" for i in range(300)) + "Müller,1\n"
    assert lone(write("t.csv", content.encode(encoding))).stubs[-1] == "Müller"


@pytest.mark.parametrize("seed", range(20))
def test_utf_8_is_never_read_as_anything_else(write, monkeypatch, seed):
    rng = np.random.default_rng(seed)
    monkeypatch.setattr(opening, "BLOCK", int(rng.integers(5, 50)))  # cuts characters in two
    content = "".join(rng.choice(list("ÃÂ©€±ß肿瘤😀a,\n"), 200)) + "\0"
    with opening.opened(write("t.txt", content.encode())) as text:
        assert "".join(text) == content


def test_a_stray_nul_is_named(write):
    with pytest.raises(InputError, match="NUL bytes"):
        lone(write("t.csv", "sample,a\nfirst\0,1\nb,2\n"))


def test_mixed_encodings_are_named(write, monkeypatch):
    monkeypatch.setattr(opening, "BLOCK", 16)
    content = "sample,a\né,1\nb,2\nc,3\n".encode() + "é,4\n".encode("cp1252")
    with pytest.raises(InputError, match="mixes encodings"):
        lone(write("t.csv", content))


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress])
def test_an_unfinished_download_is_named(write, pack):
    with pytest.raises(InputError, match="damaged or unfinished"):
        lone(write("t.csv", pack(TABLE.encode())[:-12]))


@pytest.mark.parametrize("pack", [zipped, tarred, lambda members: tarred(members, "w")])
def test_a_table_in_an_archive(write, pack):
    members = {"data/t.csv": TABLE, "data/README.txt": "About", "__MACOSX/data/._t.csv": "\0"}
    path = write("archive", pack(members))
    grid = lone(path)
    assert holds_tables(path)
    assert (texts(grid), grid.name) == (EXPECTED, str(path))
    assert "skipped 1 other file: README.txt" in grid.notes


def test_a_damaged_zip_file_is_named(write):
    content = zipped({"t.csv": TABLE})
    with pytest.raises(InputError, match="nor a whole zip archive"):
        lone(write("a.zip", content.replace(b"PK\x01\x02", b"lost")))


def test_several_tables_are_modalities_or_picked_by_name(write):
    path = write("a.zip", zipped({"rna.csv": "sample,g\na,1\n", "labels.csv": "sample,y\na,x\n"}))
    assert list(read_tables(path, NOTHING)) == ["labels", "rna"]
    with pytest.raises(InputError, match=r"a\.zip holds 2 tables.*ARCHIVE:FILE"):
        read_labels_table(path, NOTHING)
    labels = read_labels_table(path.with_name("a.zip:labels.csv"), NOTHING)
    assert labels.header == ["sample", "y"]
    assert lone(path, labels=labels).header == ["sample", "g"]


def test_a_study_as_a_tar_file(write):
    study = CASES / "cbioportal_armlevel/study"
    path = write("s.tar.gz", tarred({f"s/{f.name}": f.read_text() for f in study.iterdir()}))
    grids = read_tables(path, NOTHING)
    assert list(grids) == ["clinical", "mrna"]
    assert matrix(grids["mrna"]).equals(matrix(read_tables(study, NOTHING)["mrna"]))


def test_images_are_not_tables(write):
    path = write("a.zip", zipped({"labels.csv": TABLE, "x/1.png": "\0", "x/IM0001": "\0"}))
    assert not holds_tables(path)
    assert (unpacked(path) / "x/1.png").is_file()
    assert not holds_tables(write("dicom/IM0001", b"\0" * 128 + b"DICM").parent)


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_archives_stay_inside_their_folder_and_limits(write, monkeypatch, pack):
    with pytest.raises(InputError, match="outside the archive's folder"):
        lone(write("outside", pack({"../t.csv": TABLE})))
    monkeypatch.setattr(limits, "MAX_ARCHIVE_FILES", 1)
    with pytest.raises(InputError, match="unpacks to more than"):
        lone(write("many", pack({"a.csv": "", "b.csv": ""})))
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 10)
    with pytest.raises(InputError, match="unpacks to more than"):
        lone(write("large", pack({"t.csv": TABLE})))


def test_one_file_for_each_sample(write):
    files = {f"GSM{i}_x.counts.txt": f"A\t{i}\nB\t{2 * i}\n__no_feature\t9\n" for i in (1, 2, 3)}
    assert matrix(lone(write("GSE1_RAW.tar", tarred(files, "w")))).to_dict("index") == {
        "A": {"GSM1": 1, "GSM2": 2, "GSM3": 3},
        "B": {"GSM1": 2, "GSM2": 4, "GSM3": 6},
    }
