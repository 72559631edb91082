"""What runs in a parser process: one capture in, its text and fingerprints out."""

import json
from collections.abc import Sequence
from datetime import datetime
from functools import cache
from typing import Any

from nightcrawl.storage.archive.warc import Place
from nightcrawl.storage.backends import open_files
from nightcrawl.tasks.extract.config import ExtractorConfig
from nightcrawl.tasks.extract.content import Content, PageContent, SiteCapture, unreadable
from nightcrawl.tasks.extract.dates import parse_date
from nightcrawl.tasks.extract.digests.details import details_of, text_digest
from nightcrawl.tasks.extract.digests.fingerprint import fingerprint
from nightcrawl.tasks.extract.digests.ignored import without
from nightcrawl.tasks.extract.fields import read_fields
from nightcrawl.tasks.extract.handlers import read
from nightcrawl.tasks.web.http.replay import replay

NEEDS = ("url", "fetched_at", "content_type", "warc_file", "warc_offset", "warc_length")
_files = cache(open_files)


def parse(store: str, row: dict[str, Any], config: ExtractorConfig) -> dict[str, Any]:
    """The columns that extraction adds to a row. None are added if no handler takes its type."""
    place = Place.of(row)
    try:
        response = replay(_files(store), place)
    except OSError:
        raise  # the store's fault, not the page's
    except Exception as error:  # noqa: BLE001 - a damaged record costs one page
        return columns(unreadable(f"its WARC record is damaged ({type(error).__name__})"), config)
    capture = SiteCapture(
        url=row["url"],
        media_type=row["content_type"],
        content_type=response.headers.get("content-type"),
        body=response.body,
        selector=config.selector,
        markdown_links=config.markdown_links,
        remove=config.remove,
        boilerplate=config.boilerplate,
    )
    now = list(filter(None, [row["fetched_at"], parse_date(response.headers.get("date") or "")]))
    try:
        content = read(capture)
        fields = {"fields": read_fields(capture, config.fields)}
        return columns(content, config, capture.media_type, now) | fields if content else {}
    except Exception as error:  # noqa: BLE001 - so does a handler that fails
        return columns(unreadable(ascii(error)[:300]), config)


def columns(
    content: Content, config: ExtractorConfig, media_type: str = "", now: Sequence[datetime] = ()
) -> dict[str, Any]:
    metadata = json.dumps(content.metadata, ensure_ascii=False)
    page = content if isinstance(content, PageContent) else None
    index = page.index if page else None
    return {
        # A file with no words, such as an image, changes when what is known of it does.
        "digest": text_digest(content.text or metadata, config.ignore_text),
        **details_of(content, config.ignore_text, media_type, now)._asdict(),
        "reading": config.digest,
        "title": content.title,
        "text": content.text,
        "markdown": content.markdown,
        "language": content.language,
        "published_at": content.published_at,
        "metadata": metadata,
        "author": content.author,
        "description": content.description,
        "modified_at": content.modified_at,
        "page_type": content.page_type,
        "blocks": page and page.blocks,
        "furniture": page and page.dropped,
        "anchors": page and page.anchors,
        "quality": str(content.quality),
        **vars(fingerprint(without(content.text, config.ignore_text), content.title, index)),
    }
