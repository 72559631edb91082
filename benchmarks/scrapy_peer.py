"""The same work in Scrapy: fetch, WARC, links, text and simhash.

python -m benchmarks.scrapy_peer FOLDER default|fast|none SEED...
"""

import io
import json
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import scrapy
from scrapy.crawler import CrawlerProcess
from scrapy.linkextractors import LinkExtractor
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter


class Archiver:
    """A downloader middleware. Like nightcrawl, it stores each body as it came, still gzipped."""

    def __init__(self) -> None:
        self.warc = WARCWriter(Path(sys.argv[1], f"{os.getpid()}.warc").open("wb"), gzip=False)  # noqa: SIM115

    def process_response(self, request: Any, response: Any) -> Any:
        headers = StatusAndHeaders("200 OK", response.headers.to_unicode_dict().items(), "HTTP/1.1")
        body = io.BytesIO(response.body)
        self.warc.write_record(
            self.warc.create_warc_record(response.url, "response", body, http_headers=headers)
        )
        return response


class Peer(scrapy.Spider):
    name = "peer"
    pages = 0

    def __init__(self, folder: Path, mode: str, seeds: list[str]) -> None:
        super().__init__()
        self.start_urls, self.mode = seeds, mode
        self.links = LinkExtractor()
        self.rows = (folder / f"{os.getpid()}.jsonl").open("w")

    def parse(self, response: Any) -> Iterator[scrapy.Request]:
        Peer.pages += 1
        links = [link.url for link in self.links.extract_links(response)]
        row = {"url": response.url, "links": links}
        if self.mode != "none":
            import trafilatura
            from simhash import Simhash

            text = trafilatura.extract(response.text, fast=self.mode == "fast") or ""
            row |= {"text": text, "simhash": Simhash(re.findall(r"\w+", text)).value}
        self.rows.write(json.dumps(row) + "\n")
        site = response.urljoin("/")
        yield from (scrapy.Request(url) for url in links if url.startswith(site))


if __name__ == "__main__":
    # Scrapy's own advice for broad crawls, with one request at a time to each host.
    settings = {
        "CONCURRENT_REQUESTS": 100,
        "CONCURRENT_REQUESTS_PER_DOMAIN": 1,
        "SCHEDULER_PRIORITY_QUEUE": "scrapy.pqueues.DownloaderAwarePriorityQueue",
        "DOWNLOADER_MIDDLEWARES": {Archiver: 595},  # a response meets decompression next, at 590
        "DOWNLOAD_DELAY": 0,
        "ROBOTSTXT_OBEY": True,
        "LOG_LEVEL": "ERROR",
        "TELNETCONSOLE_ENABLED": False,
    }
    process = CrawlerProcess(settings)
    process.crawl(Peer, Path(sys.argv[1]), sys.argv[2], sys.argv[3:])
    process.start()
    print(json.dumps({"requests": Peer.pages}))
