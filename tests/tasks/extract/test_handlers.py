import bz2
import gzip
import json
import lzma
import os
import subprocess
import sys
import tomllib
from datetime import datetime
from pathlib import Path

import pytest
from PIL import ExifTags, Image

from nightcrawl.tasks.extract.content import Capture, Content, Quality
from nightcrawl.tasks.extract.handlers import read, storable
from nightcrawl.tasks.web.handlers import handles
from tests.crawler import prose

REPO = Path(__file__).resolve().parents[3]
EXAMPLE = REPO / "examples" / "image_handler"
SENTENCE = "The harbour pilots have agreed to move the buoy before the winter."


def content_of(media_type: str, body: bytes) -> Content:
    content = read(Capture("http://a.test/", media_type, media_type, body))
    assert content is not None
    return content


def run_python(code: str, *paths: Path) -> subprocess.CompletedProcess[str]:
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, (REPO, *paths)))}
    command = [sys.executable, "-c", code]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=True)


def test_plain_text() -> None:
    content = content_of("text/plain", f"# {SENTENCE}\r\n<b>\0".encode())
    assert content.text == f"# {SENTENCE}\n<b>"
    assert content.markdown == f"\\# {SENTENCE}\n\\<b>"
    assert (content.language, content.quality) == ("en", Quality.THIN)
    assert content_of("text/plain", b"\0\0\0\0\x07" * 100).quality == Quality.UNREADABLE


@pytest.mark.parametrize("body", [b"", b" ", b"\xef\xbb\xbf", b"<!-- -->", b"<?xml version='1'?>"])
def test_a_page_of_nothing_is_empty(body: bytes) -> None:
    content = content_of("application/xhtml+xml", body)
    assert (content.text, content.markdown, content.quality) == ("", None, Quality.EMPTY)


def test_an_unknown_type_has_no_handler() -> None:
    assert not handles("application/zip")
    assert read(Capture("http://a.test/", "application/zip", None, b"PK")) is None


def test_asking_imports_no_parser() -> None:
    result = run_python(
        "import sys; from nightcrawl.tasks.web.handlers import handles\n"
        "print(handles('text/html'), handles('application/pdf'),"
        " {'trafilatura', 'pypdfium2', 'openpyxl', 'lxml', 'pycld2'} & {*sys.modules})"
    )
    assert result.stdout == "True True set()\n"


def test_results_are_made_storable() -> None:
    odd = {"n\0": float("nan"), 1: (b"x", {"\ud800"})}
    content = Content("a\0\ud83d\ude00\ud800", title=" ", published_at=datetime.max, metadata=odd)  # type: ignore[arg-type]  # noqa: DTZ901
    assert storable(content) == Content("a😀\ufffd", metadata={"n": None, "1": ["x", ["\ufffd"]]})


def test_the_example_plugin_works_beside_broken_ones(tmp_path: Path) -> None:
    project = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"]
    ((group, entries),) = project["entry-points"].items()
    broken = {"absent": "no_such_module:Handler", "aimless": "json:loads"}
    for name, points in {"images": entries, "faulty": broken}.items():
        installed = tmp_path / f"{name}-1.dist-info"
        installed.mkdir()
        (installed / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
        lines = [f"[{group}]", *(f"{key} = {value}" for key, value in points.items())]
        (installed / "entry_points.txt").write_text("\n".join(lines))
    exif = Image.Exif()
    exif[ExifTags.Base.ImageDescription] = "A buoy"
    Image.new("RGB", (30, 20)).save(tmp_path / "buoy.jpg", exif=exif)

    result = run_python(
        "import json; from nightcrawl.plugins import Capture\n"
        "from nightcrawl.tasks.extract.handlers import read\n"
        f"body = open({str(tmp_path / 'buoy.jpg')!r}, 'rb').read()\n"
        "good, bad = (read(Capture('u', 'image/jpeg', None, each)) for each in (body, b'x'))\n"
        "print(json.dumps([good.text, good.metadata['width'], bad.quality]))",
        tmp_path,
        EXAMPLE,
    )

    assert json.loads(result.stdout) == ["JPEG image, 30 × 20\nA buoy", 30, "unreadable"]
    assert "'absent' (no_such_module:Handler) is skipped: ModuleNotFoundError" in result.stderr
    assert 'have media_types, such as ("image/*",). Repair or uninstall faulty.' in result.stderr


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress])
@pytest.mark.parametrize("words", [80, 4000])
def test_binary_data_that_is_called_html_is_unreadable(compress, words):
    content = content_of("text/html", compress(f"<p>{prose(1, words)}".encode()))
    assert (content.quality, content.text) == (Quality.UNREADABLE, "")


@pytest.mark.parametrize("markup", ["\0" * 300 + "<p>{}", "{}\x01", "<p>{}</p>" + "\0" * 900])
def test_a_page_with_stray_control_bytes_is_read(markup):
    assert SENTENCE in content_of("text/html", markup.format(SENTENCE).encode()).text
