"""Crawlee's adaptive crawler, for benchmarks/render.py: python crawlee_peer.py CHROMIUM SEED...

It is told what to wait for, and writes neither WARC nor main text of its own choosing.
"""

import asyncio
import json
import logging
import sys

from crawlee.configuration import Configuration
from crawlee.crawlers import AdaptivePlaywrightCrawler, AdaptivePlaywrightCrawlingContext
from crawlee.storage_clients import MemoryStorageClient


async def main(chromium: str, *seeds: str) -> None:
    loopback_only = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.*"
    launch = {"executable_path": chromium, "chromium_sandbox": False, "args": [loopback_only]}
    crawler = AdaptivePlaywrightCrawler.with_parsel_static_parser(
        playwright_crawler_specific_kwargs={"browser_launch_options": launch},
        storage_client=MemoryStorageClient(),
        configuration=Configuration(),
        configure_logging=False,
        result_checker=lambda result: bool(result.push_data_calls),
    )

    @crawler.router.default_handler
    async def read(context: AdaptivePlaywrightCrawlingContext) -> None:
        if found := await context.query_selector_one("main p"):
            await context.push_data({"url": context.request.url, "text": found.css("::text").get()})
        await context.enqueue_links()

    await crawler.run(list(seeds))
    texts = {item["url"]: item["text"] for item in (await crawler.get_data()).items}
    rendered = crawler.statistics.state.browser_request_handler_runs
    print(json.dumps({"texts": texts, "rendered": rendered}))


if __name__ == "__main__":
    logging.disable()  # each page that needs the browser is logged as an error first
    asyncio.run(main(*sys.argv[1:]))
