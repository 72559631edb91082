"""Ask trafilatura which of a page's passages are its main text.

trafilatura's own output loses superscripts, spans and short items. So it only chooses the passages,
and `write/` renders them from the page's own tree.
"""

from copy import copy
from itertools import accumulate

import numpy as np
import trafilatura
from lxml import etree, html
from trafilatura.settings import Document, Extractor

from nightcrawl.tasks.extract.html.learned.model import Array
from nightcrawl.tasks.extract.html.outline import Outline
from nightcrawl.tasks.extract.html.tree import Element, is_huge, text_of
from nightcrawl.tasks.extract.spacing import squeeze

_KEY = 32  # characters at each end of a passage that are looked up in trafilatura's text
_OPTIONS = Extractor(fast=True, comments=False)
# trafilatura needs HtmlElements. lxml.html's own parser calls Python to choose each one's class.
_PARSER = etree.HTMLParser()
_PARSER.set_element_class_lookup(etree.ElementDefaultClassLookup(html.HtmlElement))


def found_by_trafilatura(outline: Outline) -> Array:
    """For each passage, whether trafilatura's main text contains it. On a huge page, all do."""
    if is_huge(outline.boxes[0].element):
        return np.ones(len(outline.passages), bool)
    keys = _keys(_extract(outline.boxes[0].element))
    texts = (passage.text.replace(" ", "") for passage in outline.passages)
    return np.array([text[:_KEY] in keys or text[-_KEY:] in keys for text in texts], bool)


def _extract(region: Element) -> Element:
    page = _PARSER.makeelement("html")
    page.append(copy(region))
    document = trafilatura.bare_extraction(page, options=_OPTIONS)
    return document.body if isinstance(document, Document) else etree.Element("body")


def _keys(body: Element) -> set[str]:
    """The start and end of each run of text, and the whole of each short one."""
    runs = [squeeze(run) for run in body.itertext()]
    whole = "".join(runs)
    keys = set(runs)
    for edge in accumulate(map(len, runs), initial=0):
        keys |= {whole[edge : edge + _KEY], whole[max(edge - _KEY, 0) : edge]}
    return keys.union(squeeze(text_of(each)) for each in body.iterdescendants() if len(each))
