"""The handler for PDF. It reads the text layer, and says so if that is absent or garbled."""

import re
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import datetime

from pypdfium2 import PdfDocument, PdfiumError, PdfPage, raw

from nightcrawl.tasks.extract import markdown
from nightcrawl.tasks.extract.content import JSON, Capture, Content, Quality, unreadable
from nightcrawl.tasks.extract.dates import parse_date
from nightcrawl.tasks.extract.files.pdf.forms import Form
from nightcrawl.tasks.extract.files.pdf.layer import HYPHEN, Line, TextLayer
from nightcrawl.tasks.extract.files.pdf.layout import arrange
from nightcrawl.tasks.extract.files.pdf.margins import PageLines, without_running_heads
from nightcrawl.tasks.extract.language import detect_language

_DATE = re.compile(r"(?:D:)?(\d{8})(\d{4}(?:\d\d)?)?(?:([+-]\d\d)'?(\d\d)?)?")
_BROKEN_WORD = re.compile(rf"(\w{{0,40}}){HYPHEN}(?=(\w{{0,40}}))")
_NO_CHARACTER = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ufffd]")
_PRIVATE_USE = re.compile(r"[\ue000-\uf8ff]")
_LIGATURES = dict(zip("ﬀﬁﬂﬃﬄ", ("ff", "fi", "fl", "ffi", "ffl"), strict=True))
# TeX's bitmap fonts have no Unicode map, so their text comes out as T1 encoding codes.
_TEX_SIGN = re.compile(r"[\x1b\x1c][a-z]{2}")
_TEX = dict(zip("\x10\x11\x15\x16\x1b\x1c\x1d\x1e\x1f\x88", "“”–—ﬀﬁﬂﬃﬄ•", strict=True))
_SEPARATOR = re.compile(r"[\s.,:;!?()\[\]'\"‘’“”/_=%$€£–—-]+")
_CODE = re.compile(r"[A-Za-z]*\d+[A-Za-z]{0,3}|\W")  # a number, a part number or a sign
_XFA = Quality.THIN, "the PDF is a dynamic XFA form, of which only the cover page can be read"
_CAPTION = 200  # characters; even a scanned page may have this much text, such as a page number
_SAMPLE = 3000


@dataclass(frozen=True, slots=True)
class _Page:
    sheet: PageLines
    text: str  # with its header and footer
    is_picture: bool
    is_unmapped: bool  # Its fonts do not map their glyphs to Unicode.


def read_pdf(capture: Capture) -> Content:
    try:
        with closing(PdfDocument(capture.body)) as document, closing(Form(document)) as form:
            pages = [_read_page(page, form) for page in document]
            about = document.get_metadata_dict()
            is_placeholder = document.get_formtype() == raw.FORMTYPE_XFA_FULL
    except PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            return unreadable("the PDF needs a password")
        return unreadable("the PDF is damaged, or is no PDF")
    bodies = map(_join, without_running_heads([page.sheet for page in pages]))
    text = _repair("\n\n".join(filter(None, bodies)).replace(f"{HYPHEN}\n\n", HYPHEN))
    metadata: dict[str, JSON] = {"pages": len(pages)}
    if about["Author"]:
        metadata["author"] = about["Author"]
    content = Content(
        text,
        title=about["Title"],
        markdown=markdown.paragraphs(text),
        published_at=_date(about["CreationDate"]),
        metadata=metadata,
        author=about["Author"],
        description=about["Subject"],
        modified_at=_date(about["ModDate"]),
    )
    if not (found := _XFA if is_placeholder else _problem(text, pages)):
        return content
    quality, problem = found
    content = replace(content, quality=quality, metadata={**metadata, "problem": problem})
    return content if quality is Quality.THIN else replace(content, text="", markdown=None)


def _read_page(page: PdfPage, form: Form) -> _Page:
    with closing(page), closing(page.get_textpage()) as textpage:
        layer = TextLayer(page, textpage)
        lines = arrange(layer, form.fields_of(page, layer))
        probes = range(0, textpage.count_chars(), 40)
        unmapped = sum(raw.FPDFText_HasUnicodeMapError(textpage, at) == 1 for at in probes)
        text = _join(lines)
        is_picture = len(text) < _CAPTION and _is_picture(page)
        return _Page(PageLines(lines, layer.box), text, is_picture, 2 * unmapped > len(probes))


def _join(lines: list[Line]) -> str:
    return "\n".join(line.text for line in lines).replace(f"{HYPHEN}\n", HYPHEN).strip(" \n")


def _is_picture(page: PdfPage) -> bool:
    boxes = (image.get_bounds() for image in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
    covered = sum((right - left) * (top - bottom) for left, bottom, right, top in boxes)
    return bool(covered > page.get_width() * page.get_height() / 2)


def _repair(text: str) -> str:
    """Fix TeX codes and ligatures, and rejoin words that are hyphenated at a line's end."""
    if _TEX_SIGN.search(text):
        text = text.translate(str.maketrans(_TEX))
    text = text.translate(str.maketrans(_LIGATURES))
    if HYPHEN in text:
        compounds = {word for word in re.findall(r"[\w-]+", text.lower()) if "-" in word}

        def join(word: re.Match[str]) -> str:
            is_split = word[1][-1:].isalpha() and word[2][:1].islower()
            is_compound = not is_split or f"{word[1]}-{word[2]}".lower() in compounds
            return word[1] + "-" * is_compound

        text = _BROKEN_WORD.sub(join, text)
    return _NO_CHARACTER.sub("\ufffd", text)


def _problem(text: str, pages: list[_Page]) -> tuple[Quality, str] | None:
    pictures = sum(page.is_picture for page in pages)
    if pictures and 2 * pictures >= len(pages):
        lines = set(re.sub(r"\d", "", text).splitlines())
        if max(sum(map(len, lines)), *(len(page.text) for page in pages)) < _CAPTION:
            return Quality.EMPTY, "the PDF is a scan with no text layer, and needs OCR"
        return Quality.THIN, f"{pictures} of the PDF's {len(pages)} pages are scans, and need OCR"
    if not text.strip():
        return Quality.EMPTY, "the PDF has no text layer, and needs OCR"
    if _is_garbled(text, pages):
        return Quality.UNREADABLE, "the PDF's text comes out as garbage, and needs OCR"
    return None


def _is_garbled(text: str, pages: list[_Page]) -> bool:
    lost = text.count("\ufffd") + len(_PRIVATE_USE.findall(text))
    if lost > len(text) / 10:
        return True
    # A wrong font map gives text in no language. So does a table, but its tokens look like words.
    sample = text[max(0, (len(text) - _SAMPLE) // 2) :][:_SAMPLE]
    if len(sample) < _CAPTION or detect_language(text) or detect_language(sample):
        return False
    tokens = _SEPARATOR.split(sample)
    if sum(len(token) for token in tokens if not _is_wordlike(token)) > 0.4 * sum(map(len, tokens)):
        return True
    unmapped = sum(len(page.text) for page in pages if page.is_unmapped)
    return 2 * unmapped > len(text) and 2 * sum(map(str.isdigit, sample)) < len(tokens)


def _is_wordlike(token: str) -> bool:
    if token and max(token) > "\xff":
        return True  # The tests below apply only to Western European words.
    if not token.isalpha():
        return _CODE.fullmatch(token) is not None
    has_case = token.islower() or token.istitle() or token.isupper()
    is_sayable = len(token) < 4 or re.search("[aeiouy]", token, re.I) is not None
    return has_case and is_sayable and 2 * sum(map(str.isascii, token)) > len(token)


def _date(text: str) -> datetime | None:
    """ISO 32000, section 7.9.4: `D:20240309120000+02'00'`."""
    if not (match := _DATE.match(text)):
        return None
    day, time, hours, minutes = match.groups()
    return parse_date(f"{day}T{time or '0000'}{hours or '+00'}{minutes or '00'}")
