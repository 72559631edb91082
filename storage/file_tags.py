"""The name of each Parquet and WARC file ends in a tag that shows which store wrote it.

A tag is a digest of the file's path and of a random key, so a file that was renamed, or comes from
another store, has a wrong tag. A store that is moved or copied makes a new key and keeps the old
keys. So it recognises the files that it came with, but not files that its copies write later.
"""

import hashlib
import os
import re
from collections.abc import Iterable
from weakref import WeakKeyDictionary

from nightcrawl.storage.backends.files import Files
from nightcrawl.storage.ids import ID, new_id

FOLDER = "marks"  # holds the keys
# Up to release 0.2, names had no tag.
DATA_FILE = re.compile(
    rf"(?P<stem>(?:tables/\w+/|warc/[\d-]+/\d+-){ID})"
    r"(?:-(?P<tag>[0-9a-f]{8}))?\.(?:parquet|warc\.gz)"
)
_KEY_FILE = re.compile(rf"{FOLDER}/[0-9a-f]{{16}}")
_KEYS: WeakKeyDictionary[Files, bytes] = WeakKeyDictionary()


def new_path(files: Files, start: str, suffix: str) -> str:
    if files not in _KEYS:
        path = f"{FOLDER}/{hashlib.sha256(os.fsencode(files.location)).hexdigest()[:16]}"
        try:
            _KEYS[files] = files.read(path)
        except FileNotFoundError:
            files.put_if_absent(path, new_id().encode())
            _KEYS[files] = files.read(path)
    stem = start + new_id()
    return f"{stem}-{_tag(_KEYS[files], stem)}{suffix}"


def path_for_copy(files: Files, warc: str) -> str:
    """A new path with the date and time of an existing WARC file."""
    folder, _, name = warc.rpartition("/")
    return new_path(files, f"{folder}/{name.partition('-')[0]}-", ".warc.gz")


def keys(files: Files) -> list[bytes]:
    return [files.read(path) for path in files.list(FOLDER) if _KEY_FILE.fullmatch(path)]


def has_own_tag(path: str, keys: Iterable[bytes]) -> bool:
    name = DATA_FILE.fullmatch(path)
    return name is not None and any(name["tag"] == _tag(key, name["stem"]) for key in keys)


def may_be_own(path: str, keys: list[bytes]) -> bool:
    """Judge by the name alone, for when the manifests are lost. The keys may be lost too."""
    name = DATA_FILE.fullmatch(path)
    return name is not None and (not (name["tag"] and keys) or has_own_tag(path, keys))


def _tag(key: bytes, stem: str) -> str:
    return hashlib.sha256(key + stem.encode()).hexdigest()[:8]
