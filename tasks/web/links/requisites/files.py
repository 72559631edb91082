"""The further requisites that a stylesheet, a script or an SVG picture names."""

from collections.abc import Iterable, Iterator
from itertools import islice

from nightcrawl.tasks.web.charset import decode
from nightcrawl.tasks.web.links.requisites import css, scripts
from nightcrawl.tasks.web.links.requisites.markup import PageRequisites, addresses, is_script
from nightcrawl.tasks.web.markup import START, TEXT, xml_tokens
from nightcrawl.tasks.web.urls.normalize import resolve

_MAX_RESOLVED = 100_000


def requisites_of(body: bytes, media_type: str, url: str) -> list[str]:
    """Distinct absolute URLs, in the file's order."""
    read = scripts.references if is_script(media_type) else _READERS.get(media_type)
    if read is None:
        return []
    hrefs = dict.fromkeys(addresses(read(decode(body, media_type, html=False)[0])))
    targets = dict.fromkeys(resolve(href, url) for href in islice(hrefs, _MAX_RESOLVED))
    return [target for target in targets if target]


def _in_svg(svg: str) -> Iterator[str]:
    requisites, tag = PageRequisites(), ""
    for token in xml_tokens(svg):
        found: Iterable[str] = ()
        if token.tag is not None:
            tag = token.tag.removeprefix("xml-") if token.type is START else ""
            found = requisites.of_tag(tag, dict(token.attrs or ()))
        elif token.type is TEXT:
            found = requisites.of_text(tag, token.data or "")
        yield from found


_READERS = {"text/css": css.references, "image/svg+xml": _in_svg}
