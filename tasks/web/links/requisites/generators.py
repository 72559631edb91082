"""What particular site generators load from addresses that their scripts compute."""

from collections.abc import Iterator

from nightcrawl.tasks.web.links.requisites.scripts import json_object


def beside_module(href: str) -> Iterator[str]:
    """VitePress preloads a page's lean module, and loads the whole one when a link leads there."""
    if href.endswith(".lean.js"):
        yield href.removesuffix(".lean.js") + ".js"


def in_data(element_id: str | None, text: str) -> Iterator[str]:
    """Material for MkDocs has its search worker, and the root of its index, in a JSON block."""
    config = json_object(text) if element_id == "__config" else {}
    if isinstance(worker := config.get("search"), str) and isinstance(config.get("base"), str):
        yield worker
        yield f"{config['base'].rstrip('/')}/search/search_index.json"
