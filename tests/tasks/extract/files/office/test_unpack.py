import struct
from zipfile import ZIP_BZIP2

import pytest

from nightcrawl.tasks.extract.content import Quality
from nightcrawl.tasks.web.urls.extensions import DOCX
from tests.tasks.extract.files.packages import (
    docx,
    extract,
    zipped,
)


def understated(body):
    at = body.index(b"PK\x01\x02") + 24  # the unpacked size, in the directory
    return body[:at] + struct.pack("<I", 100) + body[at + 4 :]


@pytest.mark.parametrize(
    ("make", "problem"),
    [
        (lambda: zipped({"word/document.xml": b" " * 21_000_000}), "21 MB; the limit is 20 MB"),
        (lambda: understated(zipped({"word/document.xml": b" " * 21_000_000})), "damaged"),
        (lambda: zipped({"word/document.xml": b"<a/>"}, ZIP_BZIP2), "damaged"),
        (lambda: zipped(dict.fromkeys(map(str, range(10_001)), b"")), "more than 10,000 parts"),
        (lambda: zipped({"word/document.xml": '<!DOCTYPE a [<!ENTITY b "c">]><a/>'}), "DTD"),
        (lambda: docx("<w:p/>" * 300_000), "more than 300,000 XML elements"),
        (lambda: docx("")[:-30], "damaged"),
        (lambda: docx("<w:p>"), "damaged"),
        (lambda: zipped({"content.xml": "<a/>"}), "no Office document"),
        (lambda: b"\xd0\xcf\x11\xe0" + bytes(600), "password"),
    ],
)
def test_a_bad_zip_is_refused_with_its_reason(make, problem):
    content = extract(make(), DOCX)
    assert content.quality == Quality.UNREADABLE
    assert problem in content.metadata["problem"]
