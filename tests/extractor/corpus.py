"""A fixed corpus with every format that a built-in handler reads: samples/, and built files."""

from datetime import date
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

from openpyxl import Workbook
from pptx import Presentation
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from nightcrawl.tasks.extract.content import SiteCapture
from nightcrawl.tasks.web.urls.extensions import DOCX, PPTX, XLSX

IGNORE_TEXT = (r"^Visitors: \d+$",)
FIELDS = (("heading", "h1"), ("first_link", "a@href"))
MEDIA_TYPES = {
    ".html": "text/html",
    ".xhtml": "application/xhtml+xml",
    ".txt": "text/plain",
    ".md": "text/markdown",
    ".csv": "text/csv",
    ".tsv": "text/tab-separated-values",
    ".pdf": "application/pdf",
    ".docx": DOCX,
    ".xlsx": XLSX,
    ".pptx": PPTX,
}
SAMPLES = Path(__file__).with_name("samples")
KOREAN = (
    "항구의 도선사들은 겨울이 오기 전에 부표를 옮기기로 합의했다. 봄에 다시 만날 예정이다. " * 4
)
PROPERTIES = """<cp:coreProperties xmlns:dc="http://purl.org/dc/elements/1.1/"
 xmlns:cp="http://schemas.openxmlformats.org/package/2006/metadata/core-properties"
 xmlns:dcterms="http://purl.org/dc/terms/"><dc:title>Harbour dues</dc:title>
 <dc:creator>Ann Lee</dc:creator><dcterms:created>2024-03-09T12:00:00Z</dcterms:created>
 <dcterms:modified>2024-04-20T08:30:00Z</dcterms:modified></cp:coreProperties>"""


def captures():
    """Each with a name. HTML and Markdown are also read with the settings that shape text."""
    for name, body in sorted(bodies().items()):
        media_type = MEDIA_TYPES[Path(name).suffix]
        given = f"http://harbour.test/files/{name}", media_type, media_type, body
        yield name, SiteCapture(*given)
        if name.endswith((".html", ".md", ".docx")):
            yield f"{name} with links", SiteCapture(*given, markdown_links=True)
        if name in ("article.html", "manual.html"):
            yield f"{name} with selector", SiteCapture(*given, selector="main", remove="blockquote")


def bodies():
    files = {p.name: p.read_bytes() for p in SAMPLES.iterdir() if p.suffix in MEDIA_TYPES}
    return files | {
        "undeclared-encoding.html": f"<title>부표</title><p>{KOREAN}".encode("euc-kr"),
        "utf-16.txt": KOREAN.encode("utf-16"),
        "deep.html": b"<div>" * 400 + b"<p>The buoy has moved.</p><p>It is red.",
        "missing.html": b"<title>404 Not Found</title><h1>Page not found</h1>",
        "login.html": b"<title>Log in</title><form>Log in <input type=password></form>",
        "shell.html": b"<title>App</title><div id=root></div><script src=/app.js></script>",
        "damaged.docx": b"PK\x03\x04 and no more",
        "minutes.pdf": pdf(),
        "dues.docx": docx(),
        "dues.xlsx": xlsx(),
        "dues.pptx": pptx(),
    }


def pdf():
    subjects = "buoy", "ferry", "lantern", "dredger"
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        "<< /Type /Pages /Count 4 /MediaBox [0 0 600 800] /Kids [5 0 R 7 0 R 9 0 R 11 0 R] >>",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
        "<< /Title (Minutes) /Author (Ann Lee) /CreationDate (D:20240309120000+02'00') >>",
    ]
    for number, subject in enumerate(subjects, 1):
        page = (
            "BT /F1 9 Tf 50 770 Td (Harbour Board minutes) Tj ET "
            f"BT /F1 18 Tf 50 720 Td (The {subject}) Tj ET "
            f"BT /F1 12 Tf 14 TL 50 690 Td (They agreed to move the {subject} before the win-)"
            f" Tj T* (ter, at a cost of 2) Tj /F1 8 Tf 5 Ts (1{number}) Tj /F1 12 Tf 0 Ts"
            f" ( pounds, and to speak of the {subject} when) Tj ET "
            f"BT /F1 9 Tf 290 30 Td (Page {number}) Tj ET"
        )
        objects += [
            f"<< /Type /Page /Parent 2 0 R /Contents {len(objects) + 2} 0 R "
            "/Resources << /Font << /F1 3 0 R >> >> >>",
            f"<< /Length {len(page)} >>\nstream\n{page}\nendstream",
        ]
    body = "".join(f"{n} 0 obj\n{each}\nendobj\n" for n, each in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer << /Root 1 0 R /Info 4 0 R >>\n%%EOF".encode()


def docx():
    names = "document", "numbering"
    return office({f"word/{name}.xml": (SAMPLES / f"{name}.xml").read_bytes() for name in names})


def xlsx():
    book = Workbook()
    sheet = book.active
    for row in (
        ["Dues for the year"],
        ["Boat", "Fee", "Share", "Due", "Paid"],
        ["Heron | II", 1234.5, 0.125, date(2024, 3, 9), True],
        ["Tern\nof Leith_x000D_", -7, None, date(2024, 12, 1), False],
    ):
        sheet.append(row)
    sheet.merge_cells("A1:C1")
    sheet["B3"].number_format, sheet["C3"].number_format = '"£"#,##0.00', "0.0%"
    book.create_sheet("Notes").append(["Fees rise in spring."])
    return saved(book)


def pptx():
    deck = Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[1])
    slide.shapes.title.text = "Dues"
    slide.placeholders[1].text = "Fees rise in spring\nBy a tenth"
    slide.placeholders[1].text_frame.paragraphs[1].level = 1
    slide.notes_slide.notes_text_frame.text = "Speak slowly."
    shapes = deck.slides.add_slide(deck.slide_layouts[6]).shapes
    table = shapes.add_table(2, 2, 0, 0, 900, 900).table
    for cell, text in zip(table.iter_cells(), ("Boat", "Fee", "Heron", "12"), strict=True):
        cell.text = text
    data = CategoryChartData()
    data.categories = "2023", "2024"
    data.add_series("Boats", (40, 44))
    shapes.add_chart(XL_CHART_TYPE.COLUMN_CLUSTERED, 0, 1000, 900, 900, data)
    return saved(deck)


def saved(document):
    document.save(output := BytesIO())
    with ZipFile(output) as archive:
        return office({name: archive.read(name) for name in archive.namelist()})


def office(parts):
    """With fixed properties, since a library would write the present time."""
    with ZipFile(output := BytesIO(), "w") as archive:
        for name, data in (parts | {"docProps/core.xml": PROPERTIES}).items():
            archive.writestr(name, data)
    return output.getvalue()
