"""The types a content handler is written against. See docs/extraction.md."""

from nightcrawl.tasks.extract.content import JSON, Capture, Content, Handler, Quality

__all__ = ["JSON", "Capture", "Content", "Handler", "Quality"]
