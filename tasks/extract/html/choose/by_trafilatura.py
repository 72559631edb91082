"""Ask trafilatura which of a page's passages are its main text.

trafilatura's own output loses superscripts, spans and short items. So it only chooses the passages,
and `write/` renders them from the page's own tree.
"""

from copy import copy
from itertools import accumulate

import numpy as np
import trafilatura
from lxml import html

from nightcrawl.tasks.extract.html.learned.model import Array
from nightcrawl.tasks.extract.html.outline import Outline
from nightcrawl.tasks.extract.html.tree import Element, text_of

_KEY = 32  # characters at each end of a passage that are looked up in trafilatura's text


def found_by_trafilatura(outline: Outline) -> Array:
    """For each passage, whether trafilatura's main text contains it."""
    keys = _keys(_extract(outline.boxes[0].element))
    texts = (_squeeze(passage.text) for passage in outline.passages)
    return np.array([text[:_KEY] in keys or text[-_KEY:] in keys for text in texts], bool)


def _extract(region: Element) -> Element:
    page = html.Element("html")  # Its descendants become HtmlElements, which trafilatura needs.
    page.append(copy(region))
    document = trafilatura.bare_extraction(page, fast=True, include_comments=False)
    if isinstance(document, trafilatura.settings.Document):
        return document.body
    return html.Element("body")


def _keys(body: Element) -> set[str]:
    """The start and end of each run of text, and the whole of each short one."""
    runs = [_squeeze(run) for run in body.itertext()]
    whole = "".join(runs)
    keys = set(runs)
    for edge in accumulate(map(len, runs), initial=0):
        keys |= {whole[edge : edge + _KEY], whole[max(edge - _KEY, 0) : edge]}
    return keys | {_squeeze(text_of(element)) for element in body.iter() if len(element)}


def _squeeze(text: str) -> str:
    return "".join(text.split())
