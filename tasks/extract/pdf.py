"""The handler for PDF. It reads the text layer, so a scan without one comes out empty."""

import logging
from datetime import datetime
from io import BytesIO

from pypdf import DocumentInformation, PdfReader
from pypdf.errors import DependencyError, FileNotDecryptedError, PyPdfError

from nightcrawl.tasks.extract import markdown
from nightcrawl.tasks.extract.content import JSON, Capture, Content, unreadable

# pypdf warns of every flaw it works around, which is the document's business and not the user's.
logging.getLogger("pypdf").setLevel(logging.CRITICAL)


def read_pdf(capture: Capture) -> Content:
    try:
        reader = PdfReader(BytesIO(capture.body))
        pages = [page.extract_text().strip() for page in reader.pages]
        about = reader.metadata or DocumentInformation()
    except FileNotDecryptedError:
        return unreadable("the PDF needs a password")
    except (PyPdfError, DependencyError) as error:
        return unreadable(f"the PDF cannot be read: {error}")
    text = "\n\n".join(filter(None, pages))
    metadata: dict[str, JSON] = {"pages": len(pages)}
    if about.author:
        metadata["author"] = about.author
    return Content(
        text,
        title=about.title if isinstance(about.title, str) else None,
        markdown=markdown.paragraphs(text),
        published_at=_created(about),
        metadata=metadata,
    )


def _created(about: DocumentInformation) -> datetime | None:
    try:
        return about.creation_date
    except (ValueError, TypeError):
        return None
