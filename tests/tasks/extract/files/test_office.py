import struct
from datetime import UTC, date, datetime
from io import BytesIO
from zipfile import ZIP_BZIP2, ZIP_DEFLATED, ZipFile

import pytest
from openpyxl import Workbook
from openpyxl.styles.numbers import BUILTIN_FORMATS
from pptx import Presentation
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from nightcrawl.tasks.extract.content import Capture, Quality
from nightcrawl.tasks.extract.handlers import read
from nightcrawl.tasks.web.content_type import identify
from nightcrawl.tasks.web.media import DOCX

NAMESPACES = (
    'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" '
    'xmlns:m="http://schemas.openxmlformats.org/officeDocument/2006/math"'
)
FORGERY = "[a](http://b.test/) <b>"
ESCAPED = r"\[a\](http://b.test/) \<b>"


def extract(body, media_type=None, **options):
    url = "http://a.test/download?id=1"
    media_type = media_type or identify("application/octet-stream", body, url, "")
    return read(Capture(url, media_type, None, body, **options))


def saved(document):
    document.save(output := BytesIO())
    return output.getvalue()


def zipped(parts, method=ZIP_DEFLATED):
    with ZipFile(output := BytesIO(), "w", method) as archive:
        for name, data in parts.items():
            archive.writestr(name, data)
    return output.getvalue()


def docx(body, numbering=""):
    return zipped(
        {
            "word/document.xml": f"<w:document {NAMESPACES}><w:body>{body}</w:body></w:document>",
            "word/numbering.xml": f"<w:numbering {NAMESPACES}>{numbering}</w:numbering>",
        }
    )


def run(text, style=""):
    return f"<w:r><w:rPr>{style}</w:rPr><w:t>{text.replace('<', '&lt;')}</w:t></w:r>"


def test_docx_keeps_its_facts():
    def math(name, text):
        return f"<m:{name}><m:r><m:t>{text}</m:t></m:r></m:{name}>"

    raised = run("31", '<w:vertAlign w:val="superscript"/>')
    cells = [f"<w:tc><w:p>{run(text)}</w:p></w:tc>" for text in ("Item", "Cost", "a|b", "5")]
    content = extract(
        docx(
            f'<w:p><w:pPr><w:pStyle w:val="Heading1"/></w:pPr>{run("Limits")}</w:p>'
            f"<w:p>{run('2')}{raised}</w:p>"
            f"<w:p><w:del><w:r><w:delText>30</w:delText></w:r></w:del><w:ins>{run('60')}</w:ins>"
            f"{run('secret', '<w:vanish/>')}</w:p>"
            f"<w:p><m:oMath><m:f>{math('num', 'a+1')}{math('den', '2')}</m:f></m:oMath></w:p>"
            f"<w:p>{run(FORGERY)}</w:p>"
            f"<w:tbl><w:tr>{cells[0]}{cells[1]}</w:tr><w:tr>{cells[2]}{cells[3]}</w:tr></w:tbl>"
        )
    )
    assert content.title == "Limits"
    assert content.text == f"Limits\n2^31\n60\n(a+1)/2\n{FORGERY}\nItem\tCost\na|b\t5"
    assert content.markdown.endswith(f"{ESCAPED}\n\n| Item | Cost |\n| --- | --- |\n| a\\|b | 5 |")


def test_docx_clauses_keep_their_numbers():
    def level(depth, kind, label):
        return (
            f'<w:lvl w:ilvl="{depth}"><w:start w:val="1"/><w:numFmt w:val="{kind}"/>'
            f'<w:lvlText w:val="{label}"/></w:lvl>'
        )

    def clause(depth, text):
        numbering = f'<w:numPr><w:ilvl w:val="{depth}"/><w:numId w:val="1"/></w:numPr>'
        return f"<w:p><w:pPr>{numbering}</w:pPr>{run(text)}</w:p>"

    numbering = (
        f'<w:abstractNum w:abstractNumId="0">{level(0, "decimal", "%1.")}'
        f"{level(1, 'lowerLetter', '%1(%2)')}</w:abstractNum>"
        '<w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>'
    )
    body = clause(0, "Rent") + f"<w:p>{run('Note')}</w:p>" + clause(0, "Term") + clause(1, "Start")
    written = extract(docx(body, numbering)).markdown
    assert " ".join(written.split()) == "1. Rent Note 2. Term - 2(a) Start"


def test_xlsx():
    book = Workbook()
    book.properties.title, book.properties.creator = "Dues", "Ann"
    book.properties.created = datetime(2024, 3, 9)  # noqa: DTZ001
    sheet = book.active
    for row in ["Harbour dues"], [], ["Day", "Note", "Fee"], [date(2024, 3, 9), None, -1234.5]:
        sheet.append(row)
    sheet.append([None, FORGERY])
    sheet["A4"].number_format, sheet["C4"].number_format = "d mmm yyyy", BUILTIN_FORMATS[44]
    hidden = book.create_sheet("Hidden")
    hidden["A1"], hidden.sheet_state = "secret", "hidden"

    content = extract(saved(book))

    assert content.text == (
        f"Sheet\nHarbour dues\nDay\tNote\tFee\n9 Mar 2024\t\t$(1,234.50)\n\t{FORGERY}"
    )
    assert content.markdown.endswith(f"| 9 Mar 2024 |  | $(1,234.50) |\n|  | {ESCAPED} |")
    assert (content.title, content.author) == ("Dues", "Ann")
    assert content.published_at == datetime(2024, 3, 9, tzinfo=UTC)


def test_a_sheet_of_far_apart_cells_is_refused():
    book = Workbook()
    for row in range(1, 130):
        book.active.cell(row, 16384, 1)
    assert extract(saved(book)).metadata == {"problem": "the file has more than 2,000,000 cells"}


def test_pptx():
    deck = Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[1])
    slide.shapes.title.text, slide.placeholders[1].text = "Plan", f"{FORGERY}\nSee "
    link = slide.placeholders[1].text_frame.paragraphs[1].add_run()
    link.text, link.hyperlink.address = "tides", "http://a.test/tides"
    data = CategoryChartData(number_format="0%")
    data.categories = ["May"]
    data.add_series("Full", [0.5])
    slide.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 6_000_000, 9, 9, data)
    slide.notes_slide.notes_text_frame.text = "Speak up"
    hidden = deck.slides.add_slide(deck.slide_layouts[1])
    hidden.shapes.title.text = "secret"
    hidden.element.set("show", "0")

    content = extract(saved(deck), markdown_links=True)

    assert content.title == "Plan"
    assert content.markdown == (
        f"## Plan\n\n- {ESCAPED}\n- See [tides](http://a.test/tides)\n\n"
        "|  | Full |\n| --- | --- |\n| May | 50% |\n\n> Speak up"
    )


def understated(body):
    at = body.index(b"PK\x01\x02") + 24  # the unpacked size, in the directory
    return body[:at] + struct.pack("<I", 100) + body[at + 4 :]


@pytest.mark.parametrize(
    ("make", "problem"),
    [
        (lambda: zipped({"word/document.xml": b" " * 21_000_000}), "21 MB; the limit is 20 MB"),
        (lambda: understated(zipped({"word/document.xml": b" " * 21_000_000})), "damaged"),
        (lambda: zipped({"word/document.xml": b"<a/>"}, ZIP_BZIP2), "damaged"),
        (lambda: zipped(dict.fromkeys(map(str, range(10_001)), b"")), "more than 10,000 parts"),
        (lambda: zipped({"word/document.xml": '<!DOCTYPE a [<!ENTITY b "c">]><a/>'}), "DTD"),
        (lambda: docx("<w:p/>" * 300_000), "more than 300,000 XML elements"),
        (lambda: docx("")[:-30], "damaged"),
        (lambda: b"\xd0\xcf\x11\xe0" + bytes(600), "password"),
    ],
)
def test_a_bad_zip_is_refused_with_its_reason(make, problem):
    content = extract(make(), DOCX)
    assert content.quality == Quality.UNREADABLE
    assert problem in content.metadata["problem"]
