"""Find an article's body with trafilatura.

`trafilatura.extract` copies the tree three times, looks for comments and writes text that we
would throw away. These are the three steps of it that choose the content.
"""

from trafilatura.htmlprocessing import convert_tags, tree_cleaning
from trafilatura.main_extractor import extract_content
from trafilatura.settings import Extractor

from nightcrawl.tasks.extract.html.tree import Element

_OPTIONS = Extractor(fast=True, comments=False)
_HTML_TAGS = {"item": "li", "lb": "br", "row": "tr", "cell": "td"}


def find_article(page: Element) -> Element | None:
    """Return the article in a pruned page as simple HTML. The page is used up."""
    try:
        body, _ = extract_content(convert_tags(tree_cleaning(page, _OPTIONS), _OPTIONS), _OPTIONS)
    except ValueError:  # lxml refuses to move text that holds a control character, such as &#8;
        return None
    for element in list(body.iter("head", "list", "quote", "code", *_HTML_TAGS)):
        element.tag = _html_tag(element)
    return body


def _html_tag(element: Element) -> str:
    rendition: str = element.get("rend", "")
    match element.tag:
        case "head":
            return rendition if rendition in ("h1", "h2", "h3", "h4", "h5", "h6") else "h3"
        case "list":
            return "ol" if rendition == "ol" else "ul"
        case "quote":
            return "pre" if rendition == "pre" else "blockquote"
        case "code":
            block = element.getparent().tag == "body" or "\n" in "".join(element.itertext()).strip()
            return "pre" if block else "code"
    return _HTML_TAGS[element.tag]
