"""The XML parts of an Office file, and the relationships between them (ECMA-376, parts 2 and 3)."""

import posixpath
import re
from collections.abc import Mapping
from io import BytesIO
from typing import NamedTuple
from urllib.parse import unquote
from zipfile import ZipFile

from lxml import etree

R = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}"
_MC = "{http://schemas.openxmlformats.org/markup-compatibility/2006}"
_STRICT = re.compile(rb"""(?<=["'])http://purl\.oclc\.org/ooxml/(\w+)/""")
_TRANSITIONAL = rb"http://schemas.openxmlformats.org/\1/2006/"


class Relationship(NamedTuple):
    kind: str  # the last word of its type, such as `styles`
    target: str  # the name of a part, or a URL
    is_external: bool


class Package:
    """Strict Open XML namespaces are replaced by the usual ones, so readers need only those."""

    def __init__(self, parts: Mapping[str, bytes]) -> None:
        self._parts = {name: _STRICT.sub(_TRANSITIONAL, data) for name, data in parts.items()}
        self._names = {_folded(name): name for name in parts}
        self._relationships: dict[str, dict[str, Relationship]] = {}

    def read(self, name: str) -> bytes:
        """Return a part's bytes, which are empty if there is no such part."""
        return self._parts.get(self._names.get(_folded(name), ""), b"")

    def tree(self, name: str) -> etree._Element:
        """Parse a part. A missing part gives an element with no children."""
        parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
        root = etree.fromstring(self.read(name) or b"<none/>", parser)
        _choose_alternatives(root)
        return root

    def relationships(self, name: str) -> dict[str, Relationship]:
        """The relationships of a part, by id. The empty name stands for the package."""
        if name not in self._relationships:
            folder, file = posixpath.split(name)
            found = self._relationships[name] = {}
            for each in self.tree(posixpath.join(folder, "_rels", f"{file}.rels")):
                target, is_external = each.get("Target", ""), each.get("TargetMode") == "External"
                if not is_external:
                    target = posixpath.normpath(posixpath.join(folder, target)).lstrip("/")
                kind = each.get("Type", "").rpartition("/")[2]
                found[each.get("Id")] = Relationship(kind, target, is_external)
        return self._relationships[name]

    def related(self, name: str, kind: str) -> str:
        """The name of the related part of this `kind`. Defaults to `<kind>.xml` in its folder."""
        targets = (each.target for each in self.relationships(name).values() if each.kind == kind)
        return next(targets, posixpath.join(posixpath.dirname(name), f"{kind}.xml"))

    def main(self, usual: str) -> str:
        """The name of the document or workbook."""
        for name in self.related("", "officeDocument"), usual:
            if self.read(name):
                return name
        raise MissingPartError(usual)

    def zipped(self) -> BytesIO:
        """A checked zip for python-pptx to open, with each AlternateContent resolved."""
        with ZipFile(packed := BytesIO(), "w") as archive:
            for name, data in self._parts.items():
                has_choice = b"AlternateContent" in data
                archive.writestr(name, etree.tostring(self.tree(name)) if has_choice else data)
        return packed


class MissingPartError(Exception):
    """The file lacks a part that holds its text."""


class Part(NamedTuple):
    """A part of a package. Its methods resolve the relationship ids that its elements use."""

    package: Package
    name: str

    def url(self, identifier: str | None) -> str:
        found = self.package.relationships(self.name).get(identifier or "")
        return found.target if found and found.is_external else ""

    def target(self, identifier: str | None) -> str:
        found = self.package.relationships(self.name).get(identifier or "")
        return found.target if found and not found.is_external else ""

    def tree(self, identifier: str | None) -> etree._Element:
        return self.package.tree(self.target(identifier))


def _folded(name: str) -> str:
    return unquote(name).replace("\\", "/").lower()


def _choose_alternatives(root: etree._Element) -> None:
    """Resolve each AlternateContent: keep the first branch with text, or else the last."""
    for holder in reversed(list(root.iter(f"{_MC}AlternateContent"))):
        with_text = (branch for branch in holder if branch.find(".//{*}t") is not None)
        if (chosen := next(with_text, None)) is None:
            del holder[:-1]
        else:
            holder[:] = [chosen]
    etree.strip_tags(root, f"{_MC}AlternateContent", f"{_MC}Choice", f"{_MC}Fallback")
