"""Where a store's files are kept: a folder, or an S3 bucket."""

import re
from importlib.util import find_spec
from pathlib import Path

from nightcrawl.storage.backends.files import Files
from nightcrawl.storage.backends.local import LocalFiles
from nightcrawl.storage.errors import InputError


def open_files(location: str) -> Files:
    """`location` is a folder, or s3://bucket/prefix."""
    url = re.fullmatch(r"([A-Za-z][A-Za-z0-9+.-]*)://(.*)", location)
    if not url:
        return LocalFiles(Path(location))
    if url[1].lower() != "s3":
        raise InputError(f"Cannot keep files at {url[1]}://. Give a folder, or s3://bucket/prefix.")
    if not find_spec("botocore"):
        raise InputError(f"{location} needs the extra [s3]. In a clone, run: pip install '.[s3]'")
    from nightcrawl.storage.backends.s3 import S3Files

    return S3Files(url[2])
