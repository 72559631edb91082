"""The extractor's identity changes when its output may, and not otherwise."""

import json
import sys
from importlib import metadata

import pytest

from nightcrawl.tasks.extract import extractor, markdown
from nightcrawl.tasks.web import handlers
from tests.extractor import record
from tests.extractor.corpus import captures

DECLARED = json.loads(extractor.DECLARATION.read_bytes())
RECORDED = json.loads(record.OUTPUTS.read_bytes())
identity = extractor.extractor.__wrapped__  # without its cache


def test_the_output_is_that_of_this_version():
    changed = record.differences(RECORDED["outputs"], record.outputs())
    assert not changed, f"The extractor's output has changed, but not its version. {record.REMEDY}"
    assert DECLARED["version"] == RECORDED["version"], record.REMEDY


def test_every_library_that_a_parser_imports_is_accounted_for():
    assert DECLARED["libraries"] == record.libraries(), (
        "The extractor's libraries have changed. Name any that cannot shape text in SHAPE_NO_TEXT. "
        + record.REMEDY
    )


def test_the_libraries_that_are_said_to_be_idle_are():
    record.outputs()  # Importing a library calls it.
    modules = set()
    sys.setprofile(lambda frame, *_: modules.add(frame.f_globals.get("__name__", "")))
    try:
        record.outputs()
    finally:
        sys.setprofile(None)
    called = {module.partition(".")[0].replace("_", "-") for module in modules}
    assert "pypdfium2" in called
    assert not called & record.NEVER_CALLED, f"Take them out of NEVER_CALLED. {record.REMEDY}"


def test_the_corpus_has_every_built_in_format():
    assert {capture.media_type for _, capture in captures()} == set(handlers._BUILT_IN)


def test_imports_are_found_inside_functions_and_through_other_modules(tmp_path):
    (folder := tmp_path / "nightcrawl").mkdir()
    (folder / "a.py").write_text("import re\nfrom nightcrawl import b\nfrom .c import name")
    (folder / "b.py").write_text("def read():\n    from late.inner import parse")
    (folder / "c.py").write_text("import early.inner")
    (folder / "d.py").write_text("import unused")
    assert record.imports(["nightcrawl.a"], tmp_path) == {"early", "late"}


def test_recording_raises_the_version_only_for_new_output(tmp_path, monkeypatch):
    files = tmp_path / "extractor.json", tmp_path / "outputs.json"
    for path in files:
        path.write_text('{"version": 6, "libraries": [], "outputs": {}}')

    def recorded():
        record.record(*files)
        return [json.loads(path.read_bytes())["version"] for path in files]

    assert recorded() == recorded() == [7, 7]
    monkeypatch.setattr(markdown, "heading", lambda level, content: f"# {content}")
    assert recorded() == [8, 8]


def upgrade(monkeypatch, package):
    monkeypatch.setattr(
        extractor, "version", lambda name: "999" if name == package else metadata.version(name)
    )


@pytest.mark.parametrize("library", ["trafilatura", "lxml", "courlan", "pypdfium2", "pycld2"])
def test_a_library_that_reads_pages_is_part_of_the_extractor(monkeypatch, library):
    before = identity()
    upgrade(monkeypatch, library)
    assert identity() != before


@pytest.mark.parametrize("library", ["rich", "certifi", "tzdata", "prefect", "nightcrawl"])
def test_any_other_library_is_not(monkeypatch, library):
    before = identity()
    upgrade(monkeypatch, library)
    assert identity() == before


def test_its_version_is_part_of_it(monkeypatch, tmp_path):
    before, path = identity(), tmp_path / "extractor.json"
    path.write_text(json.dumps(DECLARED | {"version": DECLARED["version"] + 1}))
    monkeypatch.setattr(extractor, "DECLARATION", path)
    assert identity() != before


def test_a_plugin_counts_with_what_it_requires_but_not_with_what_nightcrawl_does(
    monkeypatch, tmp_path
):
    without = identity()
    (info := tmp_path / "subtitles-1.dist-info").mkdir()
    (info / "METADATA").write_text(
        "Name: subtitles\nVersion: 1\nRequires-Dist: nightcrawl\nRequires-Dist: Pillow>=9\n"
    )
    (info / "entry_points.txt").write_text("[nightcrawl.handlers]\nvtt = subtitles:Subtitles\n")
    monkeypatch.syspath_prepend(tmp_path)
    before = identity()
    assert before != without
    for package, counts in {"subtitles": True, "pillow": True, "rich": False}.items():
        upgrade(monkeypatch, package)
        assert (identity() != before) == counts, package
