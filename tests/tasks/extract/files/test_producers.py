"""Files that LibreOffice or a browser wrote, against LibreOffice's text of them or their source."""

import csv
import re
import shutil
import subprocess
import unicodedata

import pytest

from nightcrawl.tasks.extract.content import Capture
from nightcrawl.tasks.extract.handlers import read
from nightcrawl.tasks.web.urls.extensions import document_type
from tests.crawler import prose
from tests.outside import need
from tests.tasks.extract.files.packages import edited, run
from tests.tasks.extract.files.producers import converted, open_document, printed

pytestmark = pytest.mark.slow

RIGHT_TO_LEFT = [
    "تعلن البلدية عن فتح باب التسجيل في الدورات للأطفال والأولاد.",
    "يبدأ التسجيل يوم 15 من شهر يونيو 2026، والرسوم 12.50 دينار (للطفل الواحد).",
    "زر موقع Open Data Portal لمعرفة المزيد، أو اتصل على ٠١٢٣٤٥ اليوم.",
    "كَتَبَ الوَلَدُ الدَّرْسَ جيداً",
    "نسبة النجاح 95% في عام 2024 بتاريخ 2024/03/09 الساعة 10:30",
    "پژوهشگران از ۱۵ خرداد ۱۴۰۵ به کتابخانه شهر خواهند آمد.",
    "بلدیہ نے گرمیوں کی چھٹیوں میں 20 نئے کورس شروع کیے ہیں۔",
    "הספרייה (בניין ב) תהיה סגורה עד 15 בספטמבר, ראו Windows 11 בהמשך.",
]
FONTS = ["DejaVu Sans", "Noto Naskh Arabic", "Noto Sans Arabic"]
PARAGRAPHS = [" ".join(prose(10 * n + m) for m in range(3)) for n in range(14)]


def text_of(path):
    return read(Capture("http://a.test/", document_type(path.name), None, path.read_bytes())).text


def folded(text):
    return " ".join(unicodedata.normalize("NFC", text).split())


def installed(font):
    lister = need(shutil.which("fc-list"), "fontconfig")
    need(subprocess.run([lister, font], capture_output=True).stdout, f"the font {font}")
    return font


def paragraphs(texts, style="Standard"):
    return "".join(f'<text:p text:style-name="{style}">{text}</text:p>' for text in texts)


def style(name, family, properties):
    return f'<style:style style:name="{name}" style:family="{family}">{properties}</style:style>'


def automatic(*styles):
    return f"<office:automatic-styles>{''.join(styles)}</office:automatic-styles>"


def test_a_docx_has_the_words_that_libreoffice_reads_in_it(tmp_path):
    numbered = (
        '<text:list-style style:name="L"><text:list-level-style-number text:level="1" '
        'style:num-prefix="(" style:num-suffix=")" style:num-format="i"/></text:list-style>'
    )
    items = "".join(f"<text:list-item>{paragraphs([x])}</text:list-item>" for x in ("Rent", "Term"))
    cells = "".join(f"<table:table-cell>{paragraphs([x])}</table:table-cell>" for x in "AB")
    inline = [
        'Table <text:sequence text:name="Table" text:formula="Table+1">1</text:sequence>: dues',
        "<text:ruby><text:ruby-base>東京</text:ruby-base><text:ruby-text>とうきょう"
        "</text:ruby-text></text:ruby>へ行く",
        "one<text:line-break/>two<text:tab/>three &lt;b&gt;",
        *RIGHT_TO_LEFT,
    ]
    body = (
        f'<text:h text:outline-level="1">Lease</text:h>{paragraphs(inline)}'
        f'<text:list text:style-name="L">{items}</text:list>'
        '<table:table><table:table-column table:number-columns-repeated="2"/>'
        f"{f'<table:table-row>{cells}</table:table-row>' * 2}</table:table>{paragraphs(['End'])}"
    )
    file = converted(open_document(tmp_path / "a.fodt", "text", body, automatic(numbered)), "docx")
    theirs = converted(file, "txt:Text (encoded):UTF8").read_text("utf-8-sig")
    assert "Table 1: dues" in theirs
    assert text_of(file).split() == theirs.split()


def test_what_only_word_writes_is_read_as_libreoffice_reads_it(tmp_path):
    file = converted(open_document(tmp_path / "a.fodt", "text", paragraphs(["X"])), "docx")
    pieces = [
        f'<w:fldSimple w:instr="DOCPROPERTY Client">{run("Acme")}</w:fldSimple>',
        f'<w:dir w:val="rtl">{run("שלום")}</w:dir>',
        f"<w:smartTag w:element='place'>{run('Hull')}</w:smartTag>",
        '<w:r><w:t>one</w:t><w:br w:type="page"/><w:t>two</w:t></w:r>',
    ]
    body = "".join(f"<w:p>{piece}</w:p>" for piece in pieces)
    file.write_bytes(edited(file.read_bytes(), "<w:body>", f"<w:body>{body}"))
    theirs = converted(file, "txt:Text (encoded):UTF8").read_text("utf-8-sig")
    assert text_of(file).split() == re.findall(r"\w+", theirs)


def test_an_xlsx_has_the_cells_that_libreoffice_reads_in_it(tmp_path):
    typed = 'Port,Share,Day,Fee,Sum\n"Hull\nEast",12.5%,2024-03-09,"$1,234.50",=2*21\n'
    (source := tmp_path / "a.csv").write_text(f"{typed}_x0041_,1234567.891,10:30:00,-3,=1/0\n")
    file = converted(source, "xlsx")
    with converted(file, "csv").open(newline="") as theirs:
        rows = ["\t".join(map(folded, row)) for row in csv.reader(theirs)]
    assert len(rows) == 3
    assert text_of(file).splitlines()[1:] == rows


def test_a_pptx_has_the_words_that_libreoffice_prints(tmp_path):
    def frame(top, content):
        place = f'svg:x="2cm" svg:y="{top}cm" svg:width="20cm" svg:height="3cm"'
        return f"<draw:frame {place}>{content}</draw:frame>"

    cells = "".join(f"<table:table-cell>{paragraphs([x])}</table:table-cell>" for x in "AB")
    table = f"{'<table:table-column/>' * 2}{f'<table:table-row>{cells}</table:table-row>' * 2}"
    words = paragraphs(["Plan for the harbour", "one<text:line-break/>two"])
    shapes = frame(1, f"<draw:text-box>{words}</draw:text-box>")
    shapes += frame(8, f"<table:table>{table}</table:table>")
    source = open_document(tmp_path / "a.fodp", "presentation", f"<draw:page>{shapes}</draw:page>")
    file = converted(source, "pptx")
    theirs = text_of(converted(file, "pdf")).split()
    assert len(theirs) == 10
    assert text_of(file).split() == theirs


@pytest.mark.parametrize("font", FONTS)
def test_right_to_left_text_from_a_browser(tmp_path, font):
    html = f"<body dir=rtl style='font-family: {installed(font)}'><p>{'<p>'.join(RIGHT_TO_LEFT)}"
    assert folded(" ".join(RIGHT_TO_LEFT)) in folded(text_of(printed(tmp_path, html)))


def test_urdu_in_nastaliq_from_a_browser(tmp_path):
    html = f"<p dir=rtl style='font-family: {installed('Noto Nastaliq Urdu')}'>{RIGHT_TO_LEFT[6]}"
    assert RIGHT_TO_LEFT[6] in text_of(printed(tmp_path, html))


@pytest.mark.parametrize("font", FONTS)
def test_justified_right_to_left_text_from_libreoffice(tmp_path, font):
    looks = (
        '<style:paragraph-properties style:writing-mode="rl-tb" fo:text-align="justify"/>'
        f'<style:text-properties style:font-family-complex="{installed(font)}"/>'
    )
    texts = [*RIGHT_TO_LEFT, " ".join(RIGHT_TO_LEFT[:1] * 5)]
    styles = automatic(style("R", "paragraph", looks))
    source = open_document(tmp_path / "a.fodt", "text", paragraphs(texts, "R"), styles)
    assert folded(text_of(converted(source, "pdf"))) == folded(" ".join(texts))


def test_a_browsers_header_and_footer_stay_once_outside_the_text(tmp_path):
    text = text_of(printed(tmp_path, f"<title>Minutes</title><p>{'<p>'.join(PARAGRAPHS)}"))
    header, *body, footer = filter(None, text.splitlines())
    assert header.endswith("Minutes")
    assert re.search(r" ([3-9]|\d\d)/\1$", footer)
    assert folded(" ".join(body)) == folded(" ".join(PARAGRAPHS))


def test_a_table_that_runs_over_pages_keeps_every_row(tmp_path):
    rows = [[f"منطقة {n // 50}", "الاثنين", f"AB-{n % 2}", "12.50"] for n in range(150)]
    cells = "".join(f"<tr><td>{'<td>'.join(row)}" for row in rows)
    looks = f"font-family: {installed('DejaVu Sans')}; width: 100%"
    html = f"<title>street-by-street</title><table dir=rtl style='{looks}'>{cells}</table>"
    header, *body, _ = filter(None, text_of(printed(tmp_path, html)).splitlines())
    assert header.endswith(" street-by-street")
    assert body == list(map(" ".join, rows))


def test_libreoffices_header_and_footer_stay_once_outside_the_text(tmp_path):
    footer = paragraphs(["Side <text:page-number/>"])
    styles = automatic('<style:page-layout style:name="A"/>') + (
        '<office:master-styles><style:master-page style:name="Standard" style:page-layout-name="A">'
        f"<style:header>{paragraphs(['Minutes'])}</style:header>"
        f"<style:footer>{footer}</style:footer></style:master-page></office:master-styles>"
    )
    source = open_document(tmp_path / "a.fodt", "text", paragraphs(PARAGRAPHS), styles)
    expected = rf"Minutes {re.escape(folded(' '.join(PARAGRAPHS)))} Side ([3-9]|\d\d)"
    assert re.fullmatch(expected, folded(text_of(converted(source, "pdf"))))


def test_a_form_from_libreoffice(tmp_path):
    (source := tmp_path / "a.html").write_text(
        '<meta charset="utf-8"><p>Order<form><p>Name <input name=a value="Zo&euml; Lee"> Port '
        "<select name=b><option>Hull<option selected>Leith</select>"
        "<p><input type=checkbox name=c checked> Tea <input type=checkbox name=d> Milk"
        "<p><input type=radio name=e value=1> Day <input type=radio name=e value=2 checked> Night"
    )
    text = text_of(converted(source, "pdf:writer_web_pdf_Export"))
    assert text.endswith("Name Zoë Lee Port Leith\n[x] Tea [ ] Milk\n[ ] Day [x] Night")
