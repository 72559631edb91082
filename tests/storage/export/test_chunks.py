import re
import tempfile
from html import escape
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nightcrawl
from nightcrawl.storage.export.chunks import chunks_of
from nightcrawl.tasks.extract import markdown
from tests.corpus import Corpus
from tests.crawler import prose
from tests.tasks.extract.html.pages import extract

WORDS = st.text("abc 。港.*`|", min_size=1, max_size=150).map(str.strip).filter(bool)
LINES = st.lists(WORDS, min_size=1, max_size=8)
LEAVES = st.one_of(
    WORDS.map(lambda words: markdown.line(markdown.escape(words))),
    st.builds(markdown.heading, st.integers(1, 3), WORDS.map(markdown.escape)),
    LINES.map(lambda lines: markdown.code_block("\n".join(lines), "Z")),
    LINES.map(lambda rows: markdown.table([["Z"], *([markdown.escape(row)] for row in rows)])),
)
BLOCKS = st.recursive(
    LEAVES,
    lambda inner: inner.map(markdown.quotation) | inner.map(lambda b: markdown.list_item("- ", b)),
    max_leaves=2,
)
DOCUMENTS = st.lists(BLOCKS, max_size=8).map("\n\n".join)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(DOCUMENTS, st.integers(50, 400))
def test_no_text_is_lost_or_repeated(document, size):
    texts = [chunk.text for chunk in chunks_of(document, size)]
    assert all(0 < len(text) <= size for text in texts)
    assert re.findall("[abc。港.*]", "".join(texts)) == re.findall("[abc。港.*]", document)


def test_code_and_tables_repeat_their_frame_even_in_a_list():
    code = markdown.code_block("\n".join(f"line({n})" for n in range(60)), "python")
    table = markdown.table([["Port", "Depth"], *([f"p{n}", str(n)] for n in range(60))])
    for block, frame in (code, r"```python\n[^`]+```$"), (table, r"\| Port \| Depth \|\n *\| --- "):
        for document in block, markdown.list_item("1. ", block):
            texts = [chunk.text for chunk in chunks_of(document, 200)]
            assert len(texts) > 2
            assert all(re.search(frame, text) for text in texts)


def test_text_without_spaces_is_cut_at_sentence_ends():
    text = "".join(f"第{n}号港口今天，风平浪静。" for n in range(50))
    assert {chunk.text[-1] for chunk in chunks_of(text, 60)} == {"。"}


def test_an_edit_changes_only_the_chunks_around_it():
    paragraphs = [prose(n, 30) for n in range(100)]
    before = set(chunks_of("\n\n".join(paragraphs), 1000))
    for n in range(0, 100, 7):
        edited = [*paragraphs[:n], paragraphs[n] + " And more." * 9, *paragraphs[n + 1 :]]
        assert 1 <= len(set(chunks_of("\n\n".join(edited), 1000)) - before) <= 3


def chunks_of_page(body, size=2000):
    content = extract(f"<main>{body}</main>", selector="main")
    return list(chunks_of(content.markdown, size, content.anchors or ()))


def test_each_entry_has_its_own_chunk_and_the_text_after_it_does_not_join_it():
    chunks = chunks_of_page("""<h2 id=api>API</h2><p>Gauge</p>
        <dl><dt id=Gauge>class Gauge<dd><p>An instrument.</p>
          <dl><dt id=read>read(t)<dt id=get>get(t)<dd><dl><dt>t<dd>seconds</dl><p>New in 2.</dl>
        <p>New in 2.</p></dl>
        <blockquote><dl><dt><a name=smooth></a>smooth(x<sub>1</sub>)<dt id=blend>blend()<dd>Blends.
        </dl></blockquote><ol><li>Call them.</ol>""")
    assert [(chunk.fragment, chunk.text.split("\n\n")) for chunk in chunks] == [
        ("api", ["## API", "Gauge"]),
        ("Gauge", ["class Gauge", "An instrument."]),
        ("read", ["read(t)", "get(t)", "t", "seconds", "New in 2."]),
        ("Gauge", ["New in 2."]),
        ("smooth", ["smooth(x₁)", "blend()", "Blends."]),
        ("api", ["1. Call them."]),
    ]
    assert {chunk.headings for chunk in chunks} == {("API",)}


def test_an_entry_that_is_not_found_does_not_hide_the_next():
    cell = "<dl><dt id=a>alpha<dd>First.</dl>"
    table = f"<table><tr><th>x<th>y<tr><td>{cell}<td>z</table>"
    chunks = chunks_of_page(f"{table}<dl><dt id=b>beta<dd>Second.</dl>")
    assert [chunk.fragment for chunk in chunks] == ["", "b"]


def test_terms_with_no_description_stay_in_their_section():
    chunks = chunks_of_page("<h1>Book</h1><dl><dt>1. Tides</dl><h2 id=t>Tides</h2><p>Twice.")
    assert [chunk.text for chunk in chunks] == ["# Book\n\n1\\. Tides", "## Tides\n\nTwice."]


@pytest.mark.parametrize(
    "entry",
    [
        "<dl><dt id=f{0}>TITLE{0}</dt><dd><p>{1}</dd></dl>",
        "<dl><dt>TITLE{0}</dt><dd><p>{1}</dd></dl>",
        "<div class=note><h3>TITLE{0}</h3><p>{1}</div>",
        "<a role=tab href=#p{0}>TITLE{0}</a><div id=p{0}><pre>{1}</pre></div>",
    ],
)
@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.lists(st.integers(1, 60), min_size=1, max_size=8), st.integers(100, 400))
def test_no_chunk_ends_on_a_signature_or_a_label(entry, lengths, size):
    body = "".join(entry.format(n, prose(n, words)) for n, words in enumerate(lengths))
    texts = [chunk.text for chunk in chunks_of_page(body, size)]
    assert "".join(texts).count("TITLE") == len(lengths)
    assert all(len(text) <= size and not re.search(r"TITLE\d$", text) for text in texts)


def test_a_formula_is_not_cut():
    formula = r"\(a + b. <i> c; d\)"
    chunks = chunks_of_page(f"<p>{f'So {escape(formula)} holds ' * 40}</p>", 50)
    assert sum(chunk.text.count(f"`{formula}`") for chunk in chunks) == 40


@settings(derandomize=True, deadline=None, max_examples=5)
@given(st.lists(st.tuples(st.sampled_from("xy"), DOCUMENTS), min_size=3, max_size=3))
@pytest.mark.slow
def test_the_increments_add_up_to_a_full_export(edits):
    with tempfile.TemporaryDirectory() as folder, Corpus(Path(folder, "store")) as corpus:
        copy, shape = {}, {"store": Path(folder, "store"), "chunks": True, "chunk_size": 80}
        for name, document in edits:
            corpus.publish({name: document})
            for row in nightcrawl.export(**shape, cursor=Path(folder, "cursor")):
                copy[row["chunk_id"]] = row if row.pop("op") == "upsert" else None
        whole = {row["chunk_id"]: row for row in nightcrawl.export(**shape)}
        assert {name: row for name, row in copy.items() if row} == whole
