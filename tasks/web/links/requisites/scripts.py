"""The modules and files that a script names by a literal address.

Scripts are searched and not parsed. Only a parser can tell a string from a regular expression, and
one mistake in that would lose the rest of a minified file.
"""

import json
import re
from collections.abc import Iterator, Mapping
from types import MappingProxyType
from typing import Any

_LITERAL = r"""["'`]([^"'`\s\\${}<>]{1,2048}+)["'`]"""
_COMMENT = r"/\*(?:[^*]|\*(?!/)){0,200}+\*/"  # as in import(/* @vite-ignore */ "./a.js")
_REFERENCE = re.compile(
    rf"""\n[ \t]*+(?://[^\n]*+|/\*.*?(?:\*/|\Z))  # a comment that starts its line
    |(?:}}|\*|as\s++[\w$]++\s|import\s++[\w$]++\s)\s*+from\s*+{_LITERAL}
    |import(?<![\w$.]import)\s*+(?:{_LITERAL}|\(\s*+(?:{_COMMENT}\s*+)?{_LITERAL}\s*+[,)])
    |new\s++URL\(\s*+{_LITERAL}\s*+,\s*+import\.meta\.url""",
    re.S | re.X,
)
_ADDRESS = ("/", "./", "../", "http://", "https://")  # any other specifier needs an import map
_MOST_PREFIXES, _LONGEST_FOLDER = 100, 256  # a folder is copied into each of its specifiers
_NO_PREFIXES: Mapping[str, str] = MappingProxyType({})


def references(
    script: str, prefixes: Mapping[str, str] = _NO_PREFIXES, *, is_classic: bool = False
) -> Iterator[str]:
    """`prefixes` are those of the page's import map, such as `{"lib/": "/vendor/lib/"}`.

    A classic script has only dynamic imports. Any other in it is text, such as a sample of code.
    """
    for match in _REFERENCE.finditer(f"\n{script}"):
        named, unnamed, dynamic, file = match.groups("")
        specifier = dynamic if is_classic else named or unnamed or dynamic
        if prefix := max(filter(specifier.startswith, prefixes), key=len, default=None):
            specifier = prefixes[prefix] + specifier.removeprefix(prefix)
        address = specifier if specifier.startswith(_ADDRESS) else file
        if address and not address.endswith(("/", ".")):  # a folder is a base for other addresses
            yield address


def read_import_map(text: str) -> tuple[list[str], dict[str, str]]:
    """The addresses of its modules, and its prefixes with the folders that they stand for."""
    found = json_object(text)
    imports, scopes = _object(found.get("imports")), _object(found.get("scopes"))
    addresses = [
        address
        for mapping in (imports, *map(_object, scopes.values()))
        for address in mapping.values()
        if isinstance(address, str) and address.startswith(_ADDRESS) and address[-1] != "/"
    ]
    prefixes = [
        (name, folder)
        for name, folder in imports.items()
        if name.endswith("/") and isinstance(folder, str) and len(folder) <= _LONGEST_FOLDER
    ]
    return addresses, dict(prefixes[:_MOST_PREFIXES])


def json_object(text: str) -> dict[str, Any]:
    try:
        return _object(json.loads(text))
    except (ValueError, RecursionError):
        return {}


def _object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
