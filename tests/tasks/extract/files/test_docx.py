import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.tasks.extract.files.packages import (
    ESCAPED,
    FORGERY,
    NAMESPACES,
    docx,
    extract,
    run,
    strict,
    zipped,
)


def paragraph(content, properties=""):
    return f"<w:p><w:pPr>{properties}</w:pPr>{content}</w:p>"


def level(depth, kind, label):
    return (
        f'<w:lvl w:ilvl="{depth}"><w:start w:val="1"/><w:numFmt w:val="{kind}"/>'
        f'<w:lvlText w:val="{label}"/></w:lvl>'
    )


def clause(depth, text):
    numbering = f'<w:numPr><w:ilvl w:val="{depth}"/><w:numId w:val="1"/></w:numPr>'
    return paragraph(run(text), numbering)


def scheme(number, content):
    return (
        f'<w:abstractNum w:abstractNumId="{number}">{content}</w:abstractNum>'
        f'<w:num w:numId="{number}"><w:abstractNumId w:val="{number}"/></w:num>'
    )


def mark(kind, content=""):
    return f'<w:r><w:fldChar w:fldCharType="{kind}">{content}</w:fldChar></w:r>'


def field(instruction, result):
    code = f"<w:r><w:instrText>{instruction}</w:instrText></w:r>"
    return mark("begin") + code + mark("separate") + result + mark("end")


def test_a_document_keeps_its_facts():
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


def test_clauses_keep_their_numbers():
    numbering = scheme(1, level(0, "decimal", "%1.") + level(1, "lowerLetter", "%1(%2)"))
    body = clause(0, "Rent") + paragraph(run("Note")) + clause(0, "Term") + clause(1, "Start")
    written = extract(docx(body, numbering=numbering)).markdown
    assert " ".join(written.split()) == "1. Rent Note 2. Term - 2(a) Start"


def test_labels_come_from_the_list_style_that_a_scheme_names():
    numbering = scheme(1, '<w:numStyleLink w:val="Law"/>')
    numbering += scheme(2, level(0, "upperRoman", "Article %1"))
    listed = '<w:pPr><w:numPr><w:numId w:val="2"/></w:numPr></w:pPr>'
    styles = f'<w:style w:styleId="Law">{listed}</w:style>'
    body = docx(clause(0, "Rent") + clause(0, "Term"), numbering=numbering, styles=styles)
    assert extract(body).text == "Article I Rent\nArticle II Term"


def test_a_text_box_is_read_and_counted_once():
    box = f"<w:txbxContent>{clause(0, 'Boxed')}</w:txbxContent>"
    both = (
        f"<w:r><mc:AlternateContent><mc:Choice><w:drawing>{box}</w:drawing></mc:Choice>"
        f"<mc:Fallback><w:pict>{box}</w:pict></mc:Fallback></mc:AlternateContent></w:r>"
    )
    body = paragraph(run("One ") + both + run("sentence")) + clause(0, "Next")
    content = extract(docx(body, numbering=scheme(1, level(0, "decimal", "(%1)"))))
    assert content.text == "One sentence\n(1) Boxed\n(2) Next"


@pytest.mark.parametrize(
    ("middle", "expected"),
    [
        (f'<w:fldSimple w:instr="SEQ Table">{run("3")}</w:fldSimple>', "a3b"),
        (field("IF " + "1 = 1", run("3")), "a3b"),
        (mark("begin") + field("REF x", run("9")) + mark("separate") + mark("end"), "ab"),
        (
            f"<w:r><w:ruby><w:rt>{run('かん')}</w:rt><w:rubyBase>{run('漢')}</w:rubyBase></w:ruby></w:r>",
            "a漢b",
        ),
        (f'<w:dir w:val="rtl"><w:bdo>{run("שם")}</w:bdo></w:dir>', "aשםb"),
        ("<w:r><w:cr/></w:r>", "a\nb"),
        ("<w:r><w:ptab/></w:r>", "a b"),
        ('<w:r><w:br w:type="page"/></w:r>', "a\nb"),
        ('<w:r><w:br w:type="column"/></w:r>', "a\nb"),
        ("<w:r><w:softHyphen/><w:lastRenderedPageBreak/></w:r>", "ab"),
        ('<w:r><w:sym w:font="Symbol" w:char="F0B3"/></w:r>', "a≥b"),
        ('<w:r><w:sym w:font="Wingdings" w:char="F0FE"/></w:r>', "a☑b"),
        (f"<w:moveFrom>{run('1')}</w:moveFrom><w:moveTo>{run('2')}</w:moveTo>", "a2b"),
        (
            mark("begin", "<w:ffData><w:checkBox><w:checked/></w:checkBox></w:ffData>")
            + mark("end"),
            "a [x] b",
        ),
        (
            mark(
                "begin",
                '<w:ffData><w:ddList><w:result w:val="1"/><w:listEntry w:val="1"/>'
                '<w:listEntry w:val="2"/></w:ddList></w:ffData>',
            )
            + mark("end"),
            "a2b",
        ),
    ],
)
def test_what_stands_between_two_runs(middle, expected):
    assert extract(docx(paragraph(run("a") + middle + run("b")))).text == expected


def test_text_that_a_style_hides_is_left_out():
    styles = (
        '<w:style w:styleId="Hidden"><w:rPr><w:vanish/></w:rPr></w:style>'
        '<w:style w:styleId="Answer"><w:basedOn w:val="Hidden"/></w:style>'
    )
    body = paragraph(run("Question") + run("secret", '<w:rStyle w:val="Answer"/>'))
    shown = run("Shown", '<w:vanish w:val="0"/>')
    body += paragraph(run("secret") + shown, '<w:pStyle w:val="Answer"/>')
    assert extract(docx(body, styles=styles)).text == "Question\nShown"


def test_notes_links_and_deleted_paragraph_marks():
    note = '<w:r><w:footnoteReference w:id="7"/></w:r>'
    link = field('HYPERLINK "http://a.test/t"', run("tide") + run("2"))
    body = paragraph(run("See "), "<w:rPr><w:del/></w:rPr>") + paragraph(link + note)
    notes = "".join(f'<w:footnote w:id="{n}">{paragraph(run(n * 2))}</w:footnote>' for n in "67")
    content = extract(docx(body, footnotes=notes), markdown_links=True)
    assert content.markdown == "See [tide2](http://a.test/t)\\[1\\]\n\n1. 77"


def test_a_merged_cell_is_in_each_of_its_rows():
    def cell(text, merge=""):
        return f"<w:tc><w:tcPr>{merge}</w:tcPr>{paragraph(run(text))}</w:tc>"

    rows = [
        cell("North", '<w:vMerge w:val="restart"/>') + cell("Ash", '<w:gridSpan w:val="2"/>'),
        cell("", "<w:vMerge/>") + f"<w:sdt><w:sdtContent>{cell('Elm')}</w:sdtContent></w:sdt>",
        "<w:trPr><w:del/></w:trPr>" + cell("Gone"),
        '<w:trPr><w:gridBefore w:val="2"/></w:trPr>' + cell("Oak"),
    ]
    body = docx(f"<w:tbl>{''.join(f'<w:tr>{row}</w:tr>' for row in rows)}</w:tbl>")
    assert (
        extract(body).text == extract(strict(body)).text == "North\tAsh\tAsh\nNorth\tElm\n\t\tOak"
    )


WRAPPERS = st.sampled_from(["ins", "sdt", "smartTag", "customXml", "dir", "fldSimple", "unknown"])


@settings(derandomize=True, max_examples=50, deadline=None)
@given(
    st.lists(st.tuples(st.text("ab<é字", min_size=1), st.lists(WRAPPERS, max_size=3)), min_size=1)
)
def test_no_wrapper_loses_or_parts_text(pieces):
    body = ""
    for text, wrappers in pieces:
        xml = run(text)
        for name in wrappers:
            xml = f"<w:{name}>{xml}</w:{name}>"
        body += xml
    assert extract(docx(paragraph(body))).text == "".join(text for text, _ in pieces)


def including(name, data):
    """With a file between two paragraphs, as programs that export to Word write it."""
    body = f'{paragraph(run("Before"))}<w:altChunk r:id="c"/>{paragraph(run("After"))}'
    link = f'<Relationship Id="c" Type="a/aFChunk" Target="/word/{name}"/>'
    parts = {
        "word/document.xml": f"<w:document {NAMESPACES}><w:body>{body}</w:body></w:document>",
        "word/_rels/document.xml.rels": f"<Relationships>{link}</Relationships>",
        f"word/{name}": data,
    }
    return extract(zipped(parts))


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.html", "<!DOCTYPE html><title>x</title><p>Dues: 5 €<script>y</script><p>1 &lt; 2"),
        ("a.txt", "Dues: 5 €\r\n1 < 2".encode("utf-16")),
        (
            "a.mht",
            'MIME-Version: 1.0\nContent-Type: multipart/related; boundary="b"\n\n--b\n'
            "Content-Type: text/html; charset=windows-1252\n"
            "Content-Transfer-Encoding: quoted-printable\n\n<p>Dues: 5 =80<p>1 &lt; 2\n--b--\n",
        ),
    ],
)
def test_an_included_page_or_text_is_read_in_its_place(name, data):
    content = including(name, data)
    assert (content.text, content.metadata) == ("Before\nDues: 5 €\n1 < 2\nAfter", {})


def test_an_included_file_that_is_not_read_is_named_as_a_problem():
    content = including("a.rtf", r"{\rtf1 Dues}")
    assert (content.text, content.quality) == ("Before\nAfter", "thin")
    assert "not read" in content.metadata["problem"]
