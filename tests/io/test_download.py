import csv
import hashlib
import io
import stat
import threading
import zipfile
from collections import Counter
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from gi_features.errors import InputError
from gi_features.io import download
from gi_features.io.datasets import load_dataset
from gi_features.io.download import download_dataset
from gi_features.io.manifests import list_manifests, load_manifest

MEMBERS = {"set/a/1.jpg": b"one", "set/a/2.jpg": b"two", "set/b/1.jpg": b"three"}


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return buffer.getvalue()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        self.send_response(self.server.status)
        self.send_header("Content-Length", len(self.server.body) + self.server.withheld)
        self.end_headers()
        self.wfile.write(self.server.body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.status, server.withheld = 0, 200, 0
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def serve(server, body):
    server.body = body
    return replace(
        load_manifest("kvasir-v2"),
        url=f"http://127.0.0.1:{server.server_port}/set.zip",
        sha256=hashlib.sha256(body).hexdigest(),
        folder="set",
        classes={"a": 2, "b": 1},
    )


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.parametrize("checksum_known", [True, False])
def test_downloads_once(server, tmp_path, checksum_known):
    manifest = serve(server, zipped(MEMBERS))
    manifest = manifest if checksum_known else replace(manifest, sha256=None)
    folder = download_dataset(manifest, tmp_path / "new")
    assert load_dataset(folder).labels.tolist() == ["a", "a", "b"]
    assert (folder / "b/1.jpg").read_bytes() == b"three"
    assert download_dataset(manifest, tmp_path / "new") == folder
    folder.rename(tmp_path / "moved")
    assert download_dataset(manifest, tmp_path / "new").is_dir()
    assert server.requests == 1
    assert names(tmp_path / "new") == ["set", "set.zip"]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"body": b"other"}, "SHA-256 is not"),
        ({"status": 404}, "answered 404"),
        ({"withheld": 10}, "broke off"),
        ({"withheld": 2**40, "body": bytes(2**20)}, "past the limit"),
    ],
)
def test_a_failed_download_leaves_nothing(server, tmp_path, fault, message):
    manifest = serve(server, zipped(MEMBERS))
    vars(server).update(fault)
    with pytest.raises(InputError, match=message):
        download_dataset(manifest, tmp_path)
    assert names(tmp_path) == []


def link():
    member = zipfile.ZipInfo("set/link")
    member.external_attr = (stat.S_IFLNK | 0o777) << 16
    return member


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ({"../escaped.txt": b""}, "outside the folder"),
        ({"set\\..\\..\\escaped.txt": b""}, "outside the folder"),
        ({"C:/escaped.txt": b""}, "outside the folder"),
        ({link(): b".."}, "is a link"),
        ({"set/zeros": bytes(2**20)}, "times its own size"),
        ({"set/b/2.jpg": b""}, "b has 2 images, not 1"),
    ],
)
def test_a_wrong_archive_is_not_unpacked(server, tmp_path, extra, message):
    with pytest.raises(InputError, match=message):
        download_dataset(serve(server, zipped(MEMBERS | extra)), tmp_path / "new")
    assert names(tmp_path) == ["new"]
    assert names(tmp_path / "new") == ["set.zip"]


def test_a_web_page_is_not_an_archive(server, tmp_path):
    with pytest.raises(InputError, match="not a readable zip"):
        download_dataset(serve(server, b"<html>Sign in</html>"), tmp_path)


def test_an_incomplete_folder_is_reported_and_kept(server, tmp_path):
    manifest = serve(server, zipped(MEMBERS))
    (download_dataset(manifest, tmp_path) / "a/1.jpg").unlink()
    with pytest.raises(InputError, match="a has 1 images, not 2"):
        download_dataset(manifest, tmp_path)
    assert (tmp_path / "set/a/2.jpg").exists()


def test_sets_that_cannot_be_fetched(tmp_path, monkeypatch):
    monkeypatch.delattr(download, "pooch")
    with pytest.raises(InputError, match="no known download address"):
        download_dataset("medico-2018", tmp_path)
    with pytest.raises(InputError, match=r"choose from .*hyperkvasir, .*kvasir-v1"):
        download_dataset("kvasir", tmp_path)


def test_manifests_hold_the_published_totals():
    classes = {name: load_manifest(name).classes for name in list_manifests()}
    assert {name: (len(counts), sum(counts.values())) for name, counts in classes.items()} == {
        "cvc-clinicdb": (2, 1_224),
        "hyperkvasir": (23, 10_662),
        "kvasir-seg": (2, 2_000),
        "kvasir-v1": (8, 4_000),
        "kvasir-v2": (8, 8_000),
        "medico-2018": (16, 5_293),
        "sipakmed": (5, 4_049),
    }


def test_hyperkvasir_counts_are_those_of_the_official_split(shared_data):
    with (shared_data / "lists/hyperkvasir_2_fold_split.csv").open() as file:
        counts = Counter(row["class-name"] for row in csv.DictReader(file, delimiter=";"))
    assert load_manifest("hyperkvasir").classes == counts
