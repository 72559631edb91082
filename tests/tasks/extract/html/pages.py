"""Small pages to extract."""

from nightcrawl.tasks.extract.content import Capture, Content
from nightcrawl.tasks.extract.handlers import read

PROSE = "".join(
    f"<p>On day {day} the harbour pilots met again to discuss how the winter storms had moved the "
    f"sandbanks, and they agreed that buoy {day * 7} should be carried further out to sea.</p>"
    for day in range(1, 9)
)
ARTICLE = '<meta property="og:type" content="article">'


def extract(
    body: str, head: str = "", *, selector: str | None = None, url: str = "http://a.test/"
) -> Content:
    markup = f"<!doctype html><html><head>{head}</head><body>{body}</body></html>"
    content = read(Capture(url, "text/html", "text/html", markup.encode(), selector))
    assert content is not None
    return content
