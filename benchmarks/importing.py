"""Import about 1 GB of gzipped WARC, beside `reprocess` of the store that results.

python -m benchmarks.importing [--pages 9600] [--nights 3]

Each night has a file, which holds every page whole. A tenth of the pages change each night.
"""

import argparse
import gzip
import io
import tempfile
from pathlib import Path

from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter
from zlib_ng import zlib_ng

from benchmarks.loopback_web import real_article
from benchmarks.timing import nightcrawl, report, timed

HOSTS = 60


def write_night(path: Path, night: int, pages: int) -> None:
    head = StatusAndHeaders("200 OK", [("Content-Type", "text/html")], protocol="HTTP/1.1")
    with path.open("wb") as file:
        for number in range(pages):
            edits = sum((number + past) % 10 == 0 for past in range(1, night + 1))
            body = gzip.decompress(real_article(number + edits * 91 * pages, b""))
            date = {"WARC-Date": f"2020-01-{night + 1:02}T02:00:00Z"}
            url = f"http://site{number % HOSTS}.test/{number}"
            writer = WARCWriter(plain := io.BytesIO(), gzip=False)
            record = writer.create_warc_record(
                url, "response", io.BytesIO(body), len(body), "", date, http_headers=head
            )
            writer.write_record(record)
            file.write(zlib_ng.compress(plain.getvalue(), 5, wbits=31))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=9600)
    parser.add_argument("--nights", type=int, default=3)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{night}.warc.gz") for night in range(args.nights)]
        for night, path in enumerate(files):
            write_night(path, night, args.pages)
        print(f"{sum(path.stat().st_size for path in files) / 1e6:,.0f} MB", flush=True)
        store, captures = ["--store", Path(folder, "store")], args.pages * args.nights
        run = timed(nightcrawl("import", *files, *store, "--json"))
        assert run.outputs[0]["imported"]["pages"] == captures
        report("import, by captures", run, captures)
        report("import again", timed(nightcrawl("import", *files, *store)), captures)
        report("reprocess, by the same captures", timed(nightcrawl("reprocess", *store)), captures)


if __name__ == "__main__":
    main()
