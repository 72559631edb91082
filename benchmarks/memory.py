"""The peak memory of all processes together, on pages and files far larger than usual.

python -m benchmarks.memory [text] [pdf] [cores] [huge] [stalls] [--scale 10] [--max-memory 4GB]

text   250 pages with 2 MB of text each; then compact, and purge of one page
pdf    60 PDFs of 40 MB, on as many hosts
cores  both at once, as on a machine with 32 cores
huge   five pages of 20 MB: a table, a list, small blocks, one paragraph and one <pre>
stalls 8,000 hosts with a page each, of which one in fifty never answers; no text

--scale multiplies the number of pages and files. Exits with 1 if a peak is over the limit.
"""

import argparse
import gzip
import re
import sys
import tempfile
from asyncio import StreamReader, StreamWriter
from collections.abc import Iterator
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from random import Random

from benchmarks.loopback_web import Web, small_page
from benchmarks.timing import Timed, nightcrawl, timed
from nightcrawl import connect
from nightcrawl.flows.settings.validation import validate

CASES = ("text", "pdf", "cores", "huge", "stalls")
TEXT_HOSTS, PDF_HOSTS = 10, 60
_SHAPES = (
    (
        b"<table>",
        b"<tr><td>%d</td><td>%s</td><td>7</td><td>12.50</td><td>yes</td></tr>",
        b"</table>",
    ),
    (b"<ul>", b"<li>%d %s</li>", b"</ul>"),
    (b"", b"<div><p>%d %s.</p></div>", b""),
    (b"<p>", b"%d %s. ", b"</p>"),
    (b"<pre>", b"  %d %s\n", b"</pre>"),
)
_SETTINGS = {"huge": 'max_html_size = "30MB"', "stalls": "attempts = 1\nextract = false"}
# Every pool of threads or processes that nightcrawl sizes goes by this count.
_WITH_32_CORES = (
    "import os, sys; os.sched_getaffinity = lambda _: range(32);"
    "from nightcrawl.cli import main; sys.exit(main())"
)


class Files(Web):
    """Serves PDFs as they are, since they do not compress."""

    def _answer(self, host: int, path: bytes, request: bytes) -> bytes:
        if not path.isdigit():
            return super()._answer(host, path, request)
        body = self.body(host * self.pages + int(path), b"")
        head = b"HTTP/1.1 200 OK\r\nContent-Type: application/pdf\r\nContent-Length: %d\r\n\r\n"
        return head % len(body) + body


class Stalling(Web):
    """Every fiftieth host is served like the first, so that each lease gets some that stall."""

    async def _talk(self, host: int, reader: StreamReader, writer: StreamWriter) -> None:
        await super()._talk(host if host % 50 else 0, reader, writer)


def book(number: int, _: bytes) -> bytes:
    """2 MB of paragraphs, of which no two pages share many."""
    chosen = Random(number).sample(_paragraphs(), 1000)
    page = b"<title>Book %d</title><main><article>%s</article></main>" % (number, b"".join(chosen))
    return gzip.compress(page, 1)


def huge(number: int, _: bytes) -> bytes:
    start, repeated, end = _SHAPES[number]
    words = re.findall(rb"[a-z]{3,}", b"".join(_paragraphs()[:1000]))
    parts, size = [b"<title>Shape %d</title><main>" % number, start], 0
    while size < 20e6:
        at = len(parts) * 4 % (len(words) - 4)
        parts.append(repeated % (len(parts), b" ".join(words[at : at + 4])))
        size += len(parts[-1])
    return gzip.compress(b"".join([*parts, end, b"</main>"]), 1)


def scan(number: int, _: bytes) -> bytes:
    """A PDF with one line of text, and 40 MB of an image."""
    text = b"BT /F1 12 Tf 50 700 Td (This is scan number %d.) Tj ET" % number
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Kids[3 0 R]/Count 1>>",
        b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents 4 0 R"
        b"/Resources<</Font<</F1 5 0 R>>/XObject<</Im1 6 0 R>>>>>>",
        b"<</Length %d>>stream\n%s\nendstream" % (len(text), text),
        b"<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
        _image(),
    ]
    parts, offsets = [b"%PDF-1.4\n"], []
    for place, content in enumerate(objects, 1):
        offsets.append(b"%010d 00000 n \n" % sum(map(len, parts)))
        parts += b"%d 0 obj\n" % place, content, b"\nendobj\n"
    end = b"trailer<</Size 7/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF\n" % sum(map(len, parts))
    return b"".join([*parts, b"xref\n0 7\n0000000000 65535 f \n", *offsets, end])


@cache
def _paragraphs() -> list[bytes]:
    random = Random(0)
    words = ["".join(random.choices("etaoinshrdlu", k=random.randint(3, 9))) for _ in range(20_000)]
    return [f"<p>{' '.join(random.choices(words, k=286))}.</p>".encode() for _ in range(20_000)]


@cache
def _image() -> bytes:
    about = b"/Subtype/Image/Width 8000/Height 5000/ColorSpace/DeviceGray/BitsPerComponent 8"
    return b"<<%s/Length 40000000>>stream\n%s\nendstream" % (about, Random(0).randbytes(4 * 10**7))


def measure(case: str, scale: float, limit: str) -> Iterator[tuple[str, Timed]]:
    webs: list[Web] = []
    if case == "huge":
        webs.append(Web(len(_SHAPES), 1, huge, ahead=True))
    if case == "stalls":
        webs.append(Stalling(round(8000 * scale), 1, small_page, stalling=1))
    if case in ("text", "cores"):
        webs.append(Web(TEXT_HOSTS, max(1, round(25 * scale)), book))
    if case in ("pdf", "cores"):
        webs.append(Files(round(PDF_HOSTS * min(scale, 1)), max(1, round(scale)), scan))
    command = [sys.executable, "-c", _WITH_32_CORES] if case == "cores" else nightcrawl()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        urls = [
            seed.removesuffix("0") + str(page)
            for web in webs
            for seed in stack.enter_context(web.serve())
            for page in range(web.pages)
        ]
        (folder / "seeds.txt").write_text("\n".join(urls))
        # The long timeout allows for one server that sends all the files at once.
        settings = _SETTINGS.get(case, "timeout = 300")
        (folder / "nightcrawl.toml").write_text(f'max_memory = "{limit}"\n{settings}\n')

        def run(*args: object) -> Timed:
            return timed([*command, *args, "--config", folder / "nightcrawl.toml"], every=0.05)

        def documents() -> int:
            with connect(folder / "crawl") as con:
                return int(con.sql("SELECT count(*) FROM documents").fetchall()[0][0])

        yield f"crawl of {len(urls):,}", run("crawl", "--seeds", folder / "seeds.txt", "--delay", 0)
        if case == "stalls":
            return
        assert documents() == len(urls), f"{documents()} documents of {len(urls)}"
        yield "compact", run("compact", "--now")
        yield "purge", run("purge", urls[0], "--yes")
        assert documents() == len(urls) - 1


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("cases", nargs="*", default=CASES)
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--max-memory", default="2.5GB")
    args = parser.parse_args()
    if unknown := set(args.cases) - set(CASES):
        parser.error(f"there is no case {unknown.pop()}; choose from {', '.join(CASES)}")
    limit, peak = validate({"--max-memory": {"max_memory": args.max_memory}}).max_memory, 0
    for case in args.cases:
        for step, run in measure(case, args.scale, args.max_memory):
            peak = max(peak, run.peak)
            print(
                f"{case:6} {step:16} {run.peak / 1e6:6,.0f} MB {run.seconds:6.0f} s "
                f"{run.cpu.total():6.0f} s of CPU",
                flush=True,
            )
    if peak > limit:
        raise SystemExit(f"The peak of {peak / 1e6:,.0f} MB is over {args.max_memory}.")


if __name__ == "__main__":
    main()
