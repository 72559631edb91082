import pytest

from nightcrawl.tasks.web.links.page import extract_links

SITE = "http://site.test"


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ('<embed src="a.pdf#toolbar=0" type="application/pdf">', ["/dir/a.pdf"]),
        ('<OBJECT DATA="/get?id=7" TYPE="Application/PDF; v=1"></OBJECT>', ["/get?id=7"]),
        ("<object data=/a.docx><embed src=/b.xlsx></object>", ["/a.docx", "/b.xlsx"]),
        ("<object><param name=src value=/a.pdf><param name=zoom value=80></object>", ["/a.pdf"]),
        ("<object data=/inner type=text/html></object>", ["/inner"]),
        ("<embed src=/clip type=video/mp4><object data=/logo type=image/svg+xml>", []),
        ("<iframe src=about:blank data-src=/a.pdf></iframe>", ["/a.pdf"]),
        (
            "<iframe src='../js/web/viewer.html?file=..%2Fa.pdf#page=2'></iframe>",
            ["/js/web/viewer.html?file=..%2Fa.pdf", "/js/a.pdf"],
        ),
        (
            "<iframe src='/viewer.html?file=/get/7'></iframe>",
            ["/viewer.html?file=/get/7", "/get/7"],
        ),
        (
            f"<iframe src='//view.test/?url={SITE}/a.pptx&embedded=true'></iframe>",
            [f"http://view.test/?url={SITE}/a.pptx&embedded=true", "/a.pptx"],
        ),
        ("<iframe src='/get.php?file=a.pdf&up=/b'></iframe>", ["/get.php?file=a.pdf&up=/b"]),
        ("<embed src='http://['><embed><embed src=/a.pdf>", ["/a.pdf"]),
    ],
)
def test_embedded_documents_are_links(html, expected):
    page = extract_links(html.encode(), None, f"{SITE}/dir/page", max_links=9, requisites=False)
    assert [link.url.removeprefix(SITE) for link in page.links] == expected
