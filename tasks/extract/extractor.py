"""Compute the extractor's identity: a digest of the software that can change a page's text.

When the digest changes, every stored page is extracted again. `extractor.json` lists the
extractor's version and the libraries that affect text. `python -m tests.extractor.record` updates
that file, and a test fails when it is out of date.
"""

import json
import re
from collections.abc import Collection, Iterable
from functools import cache
from importlib.metadata import PackageNotFoundError, entry_points, requires, version
from pathlib import Path

from xxhash import xxh3_64_hexdigest

from nightcrawl.tasks.web.handlers import ENTRY_POINT_GROUP

DECLARATION = Path(__file__).with_suffix(".json")
# Any library that a plug-in requires is assumed to affect its text, except these.
_NOT_OF_PLUGINS = {"nightcrawl", "prefect", "duckdb", "pyarrow", "requests", "pydantic"}


@cache
def extractor() -> str:
    """A digest of the extractor's version, and the versions of its libraries and plug-ins."""
    declared = json.loads(DECLARATION.read_bytes())
    plugins = entry_points(group=ENTRY_POINT_GROUP)
    packages = with_requirements((one.dist.name for one in plugins if one.dist), _NOT_OF_PLUGINS)
    releases = {name: _installed(name) for name in sorted({*declared["libraries"], *packages})}
    handlers = sorted((one.name, one.value) for one in plugins)
    return xxh3_64_hexdigest(json.dumps([declared["version"], releases, handlers]).encode())


def with_requirements(packages: Iterable[str], except_for: Collection[str]) -> set[str]:
    """The normalised names of the installed `packages`, and of all that they require."""
    found, names = set[str](), list(packages)
    while names:
        name = re.sub(r"[-_.]+", "-", names.pop()).lower()
        if name not in found and name not in except_for and _installed(name):
            found.add(name)
            needed = (line for line in requires(name) or () if "extra ==" not in line)
            names += (re.split(r"[^\w.-]", line)[0] for line in needed)
    return found


def _installed(name: str) -> str | None:
    try:
        return version(name)
    except PackageNotFoundError:
        return None  # it is required on other platforms only
