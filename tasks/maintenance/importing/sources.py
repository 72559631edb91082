"""The user's files: WARC, gzipped or not, and WACZ. They are only ever opened for reading."""

import zlib
from collections.abc import Iterator, Sequence
from copy import copy
from pathlib import Path
from typing import IO
from zipfile import BadZipFile, ZipFile, ZipInfo

from nightcrawl.storage.errors import InputError
from nightcrawl.tasks.maintenance.importing.records import (
    Damage,
    Record,
    has_records,
    read_records,
)
from nightcrawl.tasks.web.content_type import ZIP

_ENDINGS = ".warc", ".warc.gz"
_ZIP_FAULTS = BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError


def check(path: Path) -> None:
    """Raise if this is no archive. An empty file passes, since a crashed crawler leaves one."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name its files, as in {path / '*.warc.gz'}.")
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is a pipe or a device. Save the archive as a file first.")
    try:
        with path.open("rb") as file:
            is_archive = _members(file) or has_records(file) or not path.stat().st_size
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    if not is_archive:
        raise InputError(
            f"{path} is not a WARC, gzipped WARC or WACZ file. Unpack any other compression "
            "first, and convert an ARC file with `warcio recompress`."
        )


class Sources:
    def __init__(self, paths: Sequence[Path]) -> None:
        self._sizes = {path: path.stat().st_size for path in paths}
        self._total, self._done, self._position = sum(self._sizes.values()), 0, 0

    @property
    def share_read(self) -> float:
        return (self._done + self._position) / max(1, self._total)

    def read(self, limit: int) -> Iterator[tuple[str, Iterator[Record | Damage]]]:
        """Each WARC file's name and records. One in a WACZ is named as if that were a folder."""
        for path, size in self._sizes.items():
            if not size:
                yield str(path), iter([Damage(0, "the file is empty")])
                continue
            with path.open("rb") as file:
                # A WACZ that has lost its end has no list of members, but its WARC can be found.
                if not (members := _members(file)):
                    yield str(path), self._tracked(file, read_records(file, limit))
                for member in members:
                    records = _read_member(file, member, limit)
                    yield f"{path}/{member.filename}", self._tracked(file, records)
            self._done, self._position = self._done + size, 0

    def _tracked(
        self, file: IO[bytes], records: Iterator[Record | Damage]
    ) -> Iterator[Record | Damage]:
        offset = 0
        try:
            for record in records:
                offset, self._position = record.offset, file.tell()
                yield record
        except (OSError, *_ZIP_FAULTS) as error:
            yield Damage(offset, f"nothing after this could be read ({error})")


def _members(file: IO[bytes]) -> list[ZipInfo]:
    file.seek(0)
    if file.read(len(ZIP)) != ZIP:
        return []
    try:
        with ZipFile(file) as zipped:
            return [one for one in zipped.infolist() if one.filename.lower().endswith(_ENDINGS)]
    except _ZIP_FAULTS:
        return []


def _read_member(file: IO[bytes], member: ZipInfo, limit: int) -> Iterator[Record | Damage]:
    # Records have checksums of their own. With the member's, one wrong byte would cost its end.
    unchecked = copy(member)
    unchecked.CRC = None  # type: ignore[assignment]
    with ZipFile(file) as zipped, zipped.open(unchecked) as warc:
        yield from read_records(warc, limit)
