import pytest

from nightcrawl.tasks.web.content_type import declared_type, identify
from nightcrawl.tasks.web.urls.extensions import DOCX, XLSX

UNKNOWN = "application/octet-stream"
ROWS = b"port,fee\nHull,5\n" * 9


def entry(name):
    return b"PK\x03\x04" + bytes(26) + name


@pytest.mark.parametrize(
    ("declared", "start", "path", "disposition", "expected"),
    [
        (UNKNOWN, b"%PDF-1.7", "/get", "", "application/pdf"),
        ("application/zip", entry(b"_rels/.rels") + entry(b"xl/workbook.xml"), "/get", "", XLSX),
        ("application/zip", entry(b"src/word/a.xml"), "/get", "", "application/zip"),
        (UNKNOWN, b"\xd0\xcf\x11\xe0\0", "/locked.DOCX", "", DOCX),
        (UNKNOWN, ROWS, "/fetch.php?cache=&media=wiki%3Adues.csv", "", "text/csv"),
        (UNKNOWN, ROWS + b"\0", "/get", "attachment; filename*=UTF-8''%C3%A4.csv", "text/csv"),
        ("application/vnd.ms-excel", "a;b".encode("utf-16"), "/a.csv", "", "text/csv"),
        ("text/plain", b"<p align=center>\n# Title", "/README.md", "", "text/markdown"),
        (UNKNOWN, ROWS, "/a.txt", "", "text/plain"),
        (UNKNOWN, ROWS, "/a.key", "", UNKNOWN),
        (UNKNOWN, bytes(range(256)), "/a.csv", "", UNKNOWN),
        ("", b"<!DOCTYPE html><p>Log in", "/a.csv", "", "text/html"),
        ("", b"<p>Log in", "/a.docx", "", "text/html"),
        ("text/plain", b"<html>", "/a", "", "text/plain"),
    ],
)
def test_a_vaguely_labelled_file_is_identified(declared, start, path, disposition, expected):
    assert identify(declared, start, f"http://a.test{path}", disposition) == expected


def test_an_old_name_for_a_type_is_given_its_registered_one():
    assert declared_type(["text/x-markdown; charset=utf-8"]) == "text/markdown"
