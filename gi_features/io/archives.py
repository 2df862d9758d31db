"""Unpacking a zip archive that is not trusted."""

import errno
import shutil
import stat
import zipfile
import zlib
from pathlib import Path, PureWindowsPath

from gi_features.errors import InputError

MAX_MEMBERS = 1_000_000
MAX_EXPANSION = 20  # pictures are compressed already, and hardly shrink in an archive


def unpack_zip(archive: Path, folder: Path) -> None:
    """Unpack into an existing folder, after checking every member."""
    try:
        with zipfile.ZipFile(archive) as contents:
            _check_members(archive, contents.infolist(), folder)
            contents.extractall(folder)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(
            f"{archive}: not a readable zip archive ({error}); remove it and try again"
        ) from error


def _check_members(archive: Path, members: list[zipfile.ZipInfo], folder: Path) -> None:
    if len(members) > MAX_MEMBERS:
        raise InputError(f"{archive}: past the limit of {MAX_MEMBERS:,} files")
    for member in members:
        name = PureWindowsPath(member.filename)  # knows both separators, and drives
        if name.anchor or ".." in name.parts:
            raise InputError(f"{archive}: {member.filename!r} would land outside the folder")
        if stat.S_IFMT(member.external_attr >> 16) not in (0, stat.S_IFREG, stat.S_IFDIR):
            raise InputError(f"{archive}: {member.filename!r} is a link or a device, not a file")
    # zipfile never writes more than the size that a member declares.
    size = sum(member.file_size for member in members)
    if size > MAX_EXPANSION * archive.stat().st_size:
        raise InputError(
            f"{archive}: would unpack to {size:,} bytes, over {MAX_EXPANSION} times its own size"
        )
    if size > shutil.disk_usage(folder).free:
        raise OSError(errno.ENOSPC, f"No space to unpack {size:,} bytes", str(archive))
