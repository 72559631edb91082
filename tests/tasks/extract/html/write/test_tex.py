import time
from html import escape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nightcrawl.tasks.extract.html.write import formulas
from tests.tasks.extract.html.pages import READER, as_shown, extract

SUM = r"\sum_{i=1}^{n} a_i < [b]*c"
SYNTAX = [
    *("\\(", "\\)", "\\[", "\\]", "$", "$$", "\\begin{align}", "\\end{align}", "\\", "_", "`", "|"),
    *("``", " ", "a", "<b>", "[a](b)", "![", "]:", "*", "&amp;", "~~", "[x] ", "(b)", "<http://a>"),
]
WORDS = st.lists(st.sampled_from(SYNTAX), max_size=5).map("".join)
AROUND = st.sampled_from(["\\({}\\)", "\\[{}\\]", "$${}_$$", "$_{}_$", "{}"])
WITH_TEX = st.builds(lambda a, around, b, c: a + around.format(b) + c, WORDS, AROUND, WORDS, WORDS)
PLACES = [
    "<p>{0}<br>{0}<code>{0}</code>{0}</p>",
    "<h2>{0}<s>{0}</s></h2><ul><li>{0}</ul>",
    "<p><a href=/to>{0}</a>{0}<a href=/to><span class=math>{0}</span></a></p>",
    "<p><math alttext='{0}'></math><img class=math alt='{0}'>{0}</p><div class=math>{0}</div>",
    "<table><tr><td>{0}<td>b<tr><td><math alttext='{0}'></math><td>{0}</table>",
]
OURS = {"p", "br", "code", "h2", "s", "ul", "li", "table", "thead", "tbody", "tr", "th", "td"}


@pytest.mark.parametrize(
    "formula",
    [
        rf"\({SUM}\)",
        rf"\[{SUM} \\[2pt] d\]",
        f"$${SUM}$$",
        f"${SUM}$",
        rf"\begin{{align*}}{SUM} &= \begin{{cases}}1\end{{cases}}\end{{align*}}",
    ],
)
def test_tex_is_left_as_it_is(formula: str) -> None:
    content = extract(f"<p>So *{escape(formula)}, then.</p>")
    assert content.text == f"So *{formula}, then."
    assert content.markdown == f"So \\*`{formula}`, then."


@pytest.mark.parametrize(
    "markup",
    [
        "<span class='math inline'>{}</span>",
        "<div class=math>{}</div>",
        "<img class=latex alt='{}'>",
        "<math><annotation encoding=application/x-tex>{}</annotation></math>",
        "<script type='math/tex; mode=display'>{}</script>",
    ],
)
def test_so_is_tex_that_only_its_element_announces(markup: str) -> None:
    source = SUM if "script" in markup else escape(SUM)
    assert extract(f"<main>{markup.format(source)}</main>", selector="main").markdown == f"`{SUM}`"


def test_a_formula_may_span_lines() -> None:
    assert extract("<p>$$<br>a_1 \\\\<br>b<br>$$</p>").markdown == "`$$ a_1 \\\\ b $$`"


@pytest.mark.parametrize("words", ["$5 or $6", "from $5_a to $6", "$HOME_DIR/$USER", "$$ or $$$"])
def test_prices_and_variables_are_not_tex(words: str) -> None:
    assert formulas.split_tex(words) == [words]


@pytest.mark.parametrize("opening", ["\\(", "\\[", "$a_ ", "$$\\", "\\$", "\\begin{align}"])
def test_openings_that_never_close_take_linear_time(opening: str) -> None:
    started = time.process_time()
    formulas.split_tex(opening * 50_000)
    assert time.process_time() - started < 2


@pytest.mark.parametrize("place", PLACES)
@settings(derandomize=True, deadline=None, max_examples=100)
@given(WITH_TEX)
def test_text_with_tex_never_yields_live_markdown(place: str, text: str) -> None:
    body = f"<main>{place.format(escape(text))}<p>End</p></main>"
    shown = as_shown(extract(body, selector="main"))
    assert {element.tag for element in shown.iterdescendants()} <= OURS
    found: dict = {}
    blocks = READER.parse(extract(body, selector="main", markdown_links=True).markdown, found)
    tokens = [*blocks, *(child for block in blocks for child in block.children or ())]
    assert not {"html_block", "html_inline", "image", "em_open"} & {each.type for each in tokens}
    assert {each.attrs.get("href") for each in tokens} <= {None, "http://a.test/to"}
    assert not found.get("references")
