"""The handler for plain text."""

from nightcrawl.tasks.extract import markdown
from nightcrawl.tasks.extract.content import Capture, Content, Quality
from nightcrawl.tasks.web.charset import decode


def read_plain(capture: Capture) -> Content:
    text, _ = decode(capture.body, capture.content_type, html=False)
    if text.count("\0", 0, 4096) > 8:  # Servers call any file they do not know text/plain.
        return Content("", quality=Quality.UNREADABLE, metadata={"problem": "binary data"})
    text = text.replace("\r\n", "\n").replace("\r", "\n").strip("\n").rstrip()
    return Content(text, markdown=markdown.paragraphs(text))
