"""Small Office files for tests."""

import re
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

from nightcrawl.tasks.extract.content import Capture
from nightcrawl.tasks.extract.handlers import read
from nightcrawl.tasks.web.content_type import identify

NAMESPACES = (
    'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" '
    'xmlns:m="http://schemas.openxmlformats.org/officeDocument/2006/math" '
    'xmlns:r="http://schemas.openxmlformats.org/officeDocument/2006/relationships" '
    'xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006"'
)
FORGERY = "[a](http://b.test/) <b>"
ESCAPED = r"\[a\](http://b.test/) \<b>"


def extract(body, media_type=None, **options):
    url = "http://a.test/download?id=1"
    media_type = media_type or identify("application/octet-stream", body, url, "")
    return read(Capture(url, media_type, None, body, **options))


def saved(document):
    document.save(output := BytesIO())
    return output.getvalue()


def zipped(parts, method=ZIP_DEFLATED):
    with ZipFile(output := BytesIO(), "w", method) as archive:
        for name, data in parts.items():
            archive.writestr(name, data)
    return output.getvalue()


def edited(body, old, new):
    """The file with a regular expression replaced in its parts."""
    with ZipFile(BytesIO(body)) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    changed = {name: re.sub(old.encode(), new.encode(), data) for name, data in parts.items()}
    assert changed != parts
    return zipped(changed)


def strict(body):
    old = "schemas.openxmlformats.org/(\\w+ml|officeDocument)/2006/"
    return edited(body, old, r"purl.oclc.org/ooxml/\1/")


def docx(body, **others):
    parts = {"document": f"<w:body>{body}</w:body>", **others}
    return zipped({f"word/{k}.xml": f"<w:{k} {NAMESPACES}>{v}</w:{k}>" for k, v in parts.items()})


def run(text, style=""):
    return f"<w:r><w:rPr>{style}</w:rPr><w:t>{text.replace('<', '&lt;')}</w:t></w:r>"
