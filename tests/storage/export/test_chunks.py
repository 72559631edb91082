import re
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nightcrawl
from nightcrawl.storage.export.chunks import chunks_of
from nightcrawl.tasks.extract import markdown
from tests.corpus import Corpus
from tests.crawler import prose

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
