"""Sites built by MkDocs Material, Sphinx and VitePress, against the sources that they came from.

Each has the same guide in its own syntax. Debian's manuals stand for sites too large to build.
"""

from pathlib import Path

import pytest
from lxml import html

from nightcrawl.storage.export.chunks import chunks_of
from nightcrawl.tasks.extract.content import Capture
from nightcrawl.tasks.extract.handlers import read
from tests.generators import THEMES, build
from tests.outside import need

pytestmark = pytest.mark.slow

SITES = ["mkdocs", "vitepress", *THEMES]
SELECTORS = {"mkdocs": "article", "vitepress": "main", "pydata_sphinx_theme": "article"}
GUIDE = """# Field guide

Tidewatch runs on a small computer beside the gauge, and sends a reading every minute.

## Install

Linux

```sh
apt install tidewatch
```

macOS

```sh
brew install tidewatch
```

Windows

```sh
winget install tidewatch
```

## Configure

Note

Stop the service first.

Each gauge has a name and a depth.

```python
def depth(gauge):
    if gauge.dry:
        return 0

    return gauge.level * 100
```

## Upgrade

The second release waits longer for a gauge.

```{changed}
 retries = 3
-timeout = 10
+timeout = 30
```

## Gauges

| Gauge | Offline | Solar |
| --- | --- | --- |
| Radar | {signs[0]} | {signs[1]} |
| Float | {signs[2]} | {signs[3]} |

- {boxes[0]} Mount the gauge
- {boxes[1]} Level the staff

## Smoothing

Each reading `{tex[0]}` is blended with the level before it, with a weight `{tex[1]}`.

`{tex[2]}`"""
ERROR = r"E = \frac{1}{n} \sum_{t=1}^{n} (x_t - s_{t-1})^2"
IN_SPHINX = {
    "changed": "diff",
    "signs": "✓✗✗✓",
    "boxes": "✓☐",
    "tex": (r"\(x_t\)", r"\(\alpha_i < 1\)", rf"\[{ERROR}\]"),
}
IN_OTHERS = {
    "mkdocs": {
        "changed": "diff",
        "signs": "✓✗✗✅",
        "boxes": ("[x]", "[ ]"),
        "tex": (r"\(x_t\)", r"\(\alpha_i < 1\)", rf"\[ {ERROR} \]"),
    },
    "vitepress": {
        "changed": "toml",
        "signs": ("✔️", "❌", "❌", "✅"),
        "boxes": ("[x]", "[ ]"),
        "tex": ("x_t", "α_i<1", "E=1/n ∑_(t=1)^n (x_t−s_(t−1))^2"),  # It publishes only MathML.
    },
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The folder of a site, which is built when it is first asked for."""
    folder = tmp_path_factory.mktemp("sites")

    def site(name: str) -> Path:
        if not (folder / name).exists():
            build(name, folder / f"{name}-source", folder / name)
        return folder / name

    return site


def extract(page: Path, selector: str | None = None):
    body = page.read_bytes()
    return read(Capture(f"http://a.test/{page.name}", "text/html", None, body, selector=selector))


def chunks(page: Path):
    content = extract(page)
    return list(chunks_of(content.markdown, 2000, content.anchors or ()))


def letters(words: str) -> str:
    return "".join(filter(str.isalnum, words))


def manual(path: str) -> Path:
    page = Path("/usr/share/doc", path)
    need(page.exists(), f"Debian's documentation package with {path}")
    return page


@pytest.mark.parametrize("is_selected", [False, True])
@pytest.mark.parametrize("site", SITES)
def test_the_guide_comes_out_as_it_was_written(built, site, is_selected):
    selector = SELECTORS.get(site, "[role=main]") if is_selected else None
    written = GUIDE.format(**IN_OTHERS.get(site, IN_SPHINX))
    assert extract(built(site) / "guide.html", selector).markdown == written


@pytest.mark.parametrize("site", SITES)
def test_a_page_of_one_sentence_has_no_navigation(built, site):
    assert extract(built(site) / "index.html").text == "Tidewatch\nTidewatch reads tide gauges."


@pytest.mark.parametrize("theme", THEMES)
def test_a_sidebar_that_the_author_wrote_is_kept(built, theme):
    text = extract(built(theme) / "reference.html").text
    assert "Units\nLevels are in metres above chart datum." in text


@pytest.mark.parametrize("theme", THEMES)
def test_the_reference_has_its_tabs_and_a_chunk_for_each_entry(built, theme):
    top, *entries = chunks(built(theme) / "reference.html")
    assert top.text.endswith(
        "Radar\n\nIt looks down at the water.\n\nFloat\n\nIt rides in a stilling well."
    )
    assert [(entry.fragment, entry.text.split("\n\n")[:-1]) for entry in entries] == [
        ("Gauge", ["class Gauge(name, depth=0)"]),
        ("Gauge.read", ["read(timeout=30)", "read(deadline)"]),
        ("smooth", ["smooth(levels, weight=0.5)"]),
        ("cmdoption-dry-run", ["\\--dry-run"]),
    ]


@pytest.mark.parametrize(
    "path",
    [
        "python3.11/html/library/os.html",
        "python3.11/html/library/stdtypes.html",
        "python3.11/html/library/concurrent.futures.html",
        "postgresql-doc-15/html/runtime-config-wal.html",
    ],
)
def test_an_entry_of_a_real_manual_is_where_its_anchor_leads(path):
    texts = {chunk.fragment: letters(chunk.text) for chunk in reversed(chunks(manual(path)))}
    alone = "//dl[count(dt) = count(dd)]/dt[@id][following-sibling::dd[1][normalize-space()]]"
    entries = html.parse(manual(path)).xpath(alone)
    assert len(entries) > 20
    for entry in entries:
        opening = letters(entry.text_content()) + letters(entry.getnext().text_content())[:10]
        assert opening in texts[entry.get("id")]


def test_a_note_in_a_real_manual_heads_no_chunk():
    found = chunks(manual("postgresql-doc-15/html/datatype-datetime.html"))
    assert any("\nNote\n" in chunk.text for chunk in found)
    assert not any("Note" in chunk.headings for chunk in found)
