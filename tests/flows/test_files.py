"""Linked files, served as wikis serve them, and what a site's settings do to its text."""

from io import BytesIO
from mimetypes import guess_type

from openpyxl import Workbook
from PIL import Image

from nightcrawl.cli import main
from tests.crawler import article, prose
from tests.mockserver import Page
from tests.reported import cases, unmet


def test_linked_files_are_read_whatever_they_are_served_as(crawler, site, capsys):
    book = Workbook()
    book.active.append(["Hull", 5])
    book.save(sheet := BytesIO())
    Image.new("L", (60, 80)).save(scan := BytesIO(), "PDF")
    files = {
        "/dues.xlsx": sheet.getvalue(),
        "/lib/exe/fetch.php?media=wiki:ports.csv": b"Port;Fee\nLeith;7",
        "/download": scan.getvalue(),
    }
    site.routes["/"] = article("Wiki", *files)
    site.fallback = lambda request: Page(
        files.get(request.path, b"\0"), content_type="application/octet-stream"
    )

    crawler(site.url("/"))

    read = "SELECT title, text FROM documents WHERE content_type <> 'text/html' ORDER BY title"
    assert crawler.sql(read) == [
        ("dues.xlsx", "Sheet\nHull\t5"),
        ("ports.csv", "Port\tFee\nLeith\t7"),
    ]
    main(["why", site.url("/download"), "--store", str(crawler.store)])
    assert "the PDF is a scan with no text layer" in capsys.readouterr().out


def test_a_document_that_a_page_only_embeds_is_read(crawler, site):
    case = cases("reported-0.2", "discovery")["pdf-in-embed"]
    for path, (file, _) in case["serve"].items():
        site.routes[path] = Page(file.read_bytes(), content_type=guess_type(file)[0])

    crawler(site.url(case["start"]))

    read = "SELECT text FROM documents WHERE url = ?"
    [text] = crawler.column(read, site.url(case["expect"]["page"]))
    assert unmet(case["expect"], {"text": text}) == []


def test_metadata_reaches_documents_and_reprocess_applies_new_settings(crawler, site):
    head = '<meta name="author" content="Ann"><meta name="description" content="Tides">'
    site.routes["/"] = Page(f'{head}<p>{prose(1)} <a href="/">home</a></p><p id="x">Sale</p>')
    crawler(site.url("/"))
    assert crawler.sql("SELECT author, description FROM documents") == [("Ann", "Tides")]
    assert "Sale" in crawler.column("SELECT text FROM documents")[0]

    table = {"seeds": site.url("/"), "remove": "#x"}
    crawler(kind="reprocess", refresh=True, site=table, markdown_links=True)
    assert crawler.column("SELECT markdown FROM documents")[0].endswith(f"[home]({site.url('/')})")
