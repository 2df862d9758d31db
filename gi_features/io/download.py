"""Fetching, checking and unpacking a public data set."""

import os
import tempfile
from collections import Counter
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

import pooch
import requests
from rich.console import Console
from rich.progress import DownloadColumn, Progress, TransferSpeedColumn

from gi_features.errors import InputError
from gi_features.io.archives import unpack_zip
from gi_features.io.inputs import is_image, walk
from gi_features.io.labels import first_few
from gi_features.io.manifests import Manifest, load_manifest

MAX_DOWNLOAD_BYTES = 2**34
_CHUNK_BYTES = 2**20
_TIMEOUT_SECONDS = 60


def download_dataset(name: str | Manifest, folder: str | os.PathLike[str]) -> Path:
    """Fetch a data set's official archive, check it and unpack it, unless that is done already.

    Parameters
    ----------
    name : str or Manifest
        ``kvasir-v1``, ``kvasir-v2`` or ``hyperkvasir``.
    folder : str or Path
        Where the archive and the unpacked folder are kept. An archive that is already there, and
        has the right checksum, is used.

    Returns
    -------
    Path
        The unpacked folder, for `load_dataset`. It appears only when it is complete.

    Raises
    ------
    InputError
        If the download fails, or its checksum, members or class counts are wrong.
    """
    manifest = load_manifest(name) if isinstance(name, str) else name
    target = Path(folder, manifest.folder)
    if target.exists():
        _check_counts(target, manifest, target, "move it away to unpack a fresh copy")
        return target
    archive = _fetch(manifest, Path(folder))
    with tempfile.TemporaryDirectory(prefix=".unpacking-", dir=folder) as scratch:
        unpacked = Path(scratch, "contents")
        unpacked.mkdir()
        unpack_zip(archive, unpacked)
        _, subfolders, files = next(walk(unpacked))
        if len(subfolders) == 1 and not files:
            unpacked /= subfolders[0]
        _check_counts(unpacked, manifest, archive, "remove it and try again")
        try:
            unpacked.rename(target)
        except OSError:
            if not target.is_dir():  # otherwise another process has just done the same
                raise
    return target


def _fetch(manifest: Manifest, folder: Path) -> Path:
    by_hand = f"get it from {manifest.homepage}, unpack it and give its folder as the data"
    if manifest.url is None:
        raise InputError(f"{manifest.name} has no known download address; {by_hand}")
    file_name = PurePosixPath(urlsplit(manifest.url).path).name
    checksum = manifest.sha256 and f"sha256:{manifest.sha256}"
    try:
        pooch.retrieve(manifest.url, checksum, fname=file_name, path=folder, downloader=_stream)
        return folder / file_name
    except requests.exceptions.SSLError:
        cause = "the server's certificate could not be verified"
    except requests.RequestException:
        cause = "the connection could not be made, or broke off"
    except InputError as error:
        cause = str(error)
    except ValueError:  # pooch's answer to a wrong checksum
        cause = f"its SHA-256 is not {manifest.sha256} ({manifest.checksum_source})"
    raise InputError(f"{manifest.url}: {cause}; try again, or {by_hand}")


def _check_counts(folder: Path, manifest: Manifest, subject: Path, remedy: str) -> None:
    """Compare the sizes of the classes; not their names, which HyperKvasir spells in two ways."""
    found = Counter(
        inner.name for inner, _, names in walk(folder) for name in names if is_image(name)
    )
    expected = Counter(manifest.classes)
    if sorted(found.values()) != sorted(expected.values()):
        wrong = [
            f"{label} has {found[label]:,} images, not {expected[label]:,}"
            for label in sorted(found | expected)
            if found[label] != expected[label]
        ]
        raise InputError(
            f"{subject}: differs from {manifest.name}: {first_few(wrong, 3)}; {remedy}"
        )


def _stream(url: str, output_file: str, _pooch: object) -> None:
    """Download for pooch, whose own downloader has no limit on size and no rich progress bar."""
    columns = (*Progress.get_default_columns(), DownloadColumn(), TransferSpeedColumn())
    with (
        requests.get(url, stream=True, timeout=_TIMEOUT_SECONDS) as response,
        Path(output_file).open("wb") as file,
        Progress(*columns, console=Console(stderr=True), transient=True) as progress,
    ):
        if not response.ok:
            raise InputError(f"the server answered {response.status_code} {response.reason}")
        total = int(response.headers.get("content-length", 0))
        task = progress.add_task("Downloading", total=total or None)
        for chunk in response.iter_content(_CHUNK_BYTES):
            progress.advance(task, file.write(chunk))
            if max(file.tell(), total) > MAX_DOWNLOAD_BYTES:
                raise InputError(f"it is past the limit of {MAX_DOWNLOAD_BYTES:,} bytes")
