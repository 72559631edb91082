"""List the text inside a page's own content that our `text` lacks, grouped by where it stands.

    python -m benchmarks.lost_text [--data FOLDER] [--part PART] [--shortest N] [FOLDER_OF_HTML ...]

A page's own content is here what its markup declares: the article's body, else its one <article>,
else its <main>. This shares no code with the extractor's choice. The result is a list to read,
not a score: a declared body holds share buttons and adverts too. The losses that affect the most
sites come first, since those are most likely to be systematic faults.
"""

import argparse
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from selectolax.lexbor import LexborHTMLParser, LexborNode

from nightcrawl.tasks.extract.content import Capture
from nightcrawl.tasks.extract.handlers import read
from nightcrawl.tasks.extract.html.tree import BOXES
from nightcrawl.tasks.web.charset import decode
from tests.tasks.extract.html.real_pages import SETS, load

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
OWN_CONTENT = (
    "[itemprop=articleBody], .entry-content, .post-content, .article-body, .article-content",
    "article",
    "main, [role=main]",
    "body > .sect1, body > .section, body > .chapter, body > .refentry",  # DocBook
)
NEVER_TEXT = "script, style, noscript, template, svg, nav, select, textarea, button, iframe, math"


def letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text)


def lost(capture: Capture, shortest: int) -> Iterator[tuple[str, str, bool]]:
    """Each run of text in the page's own content: its place, its words, and whether it is lost."""
    page = LexborHTMLParser(decode(capture.body, capture.content_type)[0])
    page.strip_tags(NEVER_TEXT.split(", "))
    own = next((found[0] for found in map(page.css, OWN_CONTENT) if len(found) == 1), None)
    if own is None:
        return
    content = read(capture)
    kept = letters(f"{content.title} {content.text}")
    for node in own.traverse(include_text=True):
        text = " ".join(node.text().split()) if node.tag == "-text" else ""
        if len(letters(text)) >= shortest:
            yield place(node, own), text, letters(text) not in kept


def place(text: LexborNode, own: LexborNode) -> str:
    """Its box, after the nearest class above it with the digits taken out."""
    above, node = [], text.parent
    while node is not None and node.mem_id != own.mem_id:
        above.append(node)
        node = node.parent
    boxes = [each for each in above if each.tag in BOXES]
    names = (name for each in boxes for name in (each.attributes.get("class") or "").split())
    link = " a" * any(each.tag == "a" for each in above)
    return f".{re.sub(r'[0-9]+', '', next(names, ''))[:30]} {boxes[0].tag if boxes else ''}{link}"


def report(name: str, pages: Iterator[tuple[str, Capture]], most: int, shortest: int) -> None:
    losses = defaultdict[str, dict[str, str]](dict)
    total = missing = 0
    for source, capture in pages:
        for where, text, is_lost in lost(capture, shortest):
            total, missing = total + len(text), missing + len(text) * is_lost
            if is_lost:
                losses[where][source] = max(losses[where].get(source, ""), text, key=len)
    print(f"\n{name}: {missing:,} of {total:,} characters are not in `text`")
    ranked = sorted(losses.items(), key=lambda item: -len(item[1]))
    for where, found in ranked[:most]:
        print(f"{len(found):5}  {where}")
        for source, text in list(found.items())[:: max(len(found) // 3, 1)][:3]:
            print(f"         {source[-30:]}: {text[:90]!r}")


def main() -> None:
    parser = argparse.ArgumentParser(description="List what extraction leaves out.")
    parser.add_argument("folders", nargs="*", type=Path, help="of .html files, in place of --data")
    parser.add_argument("--data", type=Path, default=DATA, help="holds the sets of pages")
    parser.add_argument("--part", choices=("tuned", "held-out", "all"), default="tuned")
    parser.add_argument("--most", type=int, default=40, help="places to show")
    parser.add_argument("--shortest", type=int, default=12, help="letters in a run of text")
    options = parser.parse_args()
    for folder in options.folders:
        files = (
            (str(path), Capture(f"http://a.test/{path.name}", "text/html", None, path.read_bytes()))
            for path in sorted(folder.rglob("*.html"))
        )
        report(str(folder), files, options.most, options.shortest)
    wanted = {"tuned": [False], "held-out": [True], "all": [False, True]}[options.part]
    for name in () if options.folders else SETS:
        pages = (page for page in load(options.data / name) if page.held_out in wanted)
        report(name, ((page.site, page.capture) for page in pages), options.most, options.shortest)


if __name__ == "__main__":
    main()
