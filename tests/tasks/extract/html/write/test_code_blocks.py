from html import escape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.tasks.extract.html.pages import ARTICLE, PROSE, as_shown, extract

# Each highlighter's way: the whole block, one line, and what stands between lines.
WAYS = [
    ("<pre>{lines}</pre>", "{line}", "\n"),
    ("<pre>{lines}</pre>", "<span class=comment>{line}</span>", "<br>"),
    ("<pre><button>Copy</button><code>{lines}</code></pre>", "<div>{line}</div>", ""),
    ("<pre>{lines}</pre>", "<span class=line>{line}</span>", ""),
    ("<pre>{lines}</pre>", "<span class=line>{line}</span>", "\n"),
    ("<pre>{lines}</pre>", "<span class=line>{line}</span>", "<br>"),
    ("<pre>{lines}</pre>", "<span class=token-line>{line}<br></span>", ""),
    (
        "<pre>{lines}</pre>",
        "<span class=line><span class=ln>{n}</span><span>{line}\n</span></span>",
        "",
    ),
    ("<pre>{lines}</pre>", "<span class=linenos> {n}</span>{line}", "\n"),
    ("<pre>{lines}</pre>", "<span style='user-select:none'>{n}</span>{line}", "\n"),
    ("<pre><ol>{lines}</ol></pre>", "<li>{line}</li>", ""),
    ("<code class=block>{lines}</code>", "{line}<br>", ""),
    ("<div style='white-space: pre'>{lines}</div>", "<div>{line}</div>", ""),
    ("<table><tr><td><pre>{numbers}</pre><td><pre>{lines}</pre></table>", "{line}", "\n"),
    (
        "<table><tr><td class=gutter>{numbers}<td class=code><div>{lines}</div></table>",
        "<div class=line><code>{line}</code></div>",
        "",
    ),
    ("<pre>{lines}</pre>", "<span aria-hidden=true>{n}</span>{line}", "\n"),
    ("<div><pre>{lines}</pre><div>{numbers}</div></div>", "{line}", "\n"),
    ("<div><pre class=gutter>{numbers}</pre><div><pre>{lines}</pre></div></div>", "{line}", "\n"),
    (
        "<table>{lines}</table>",
        "<tr><td class=blob-num>{n}</td><td class=blob-code>{line}</td></tr>",
        "",
    ),
]
LINE = st.lists(st.sampled_from(["x", "1", "    ", "<", "```", "# ", "|"]), max_size=4).map("".join)


@pytest.mark.parametrize(("whole", "each", "between"), WAYS)
@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.lists(LINE, max_size=5), st.sampled_from(["", ARTICLE]))
def test_what_goes_into_a_code_block_comes_out(whole, each, between, middle, head) -> None:
    lines = ["start", *middle, "  end"]
    block = whole.format(
        numbers="\n".join(str(n + 1) for n in range(len(lines))),
        lines=between.join(each.format(n=n, line=escape(line)) for n, line in enumerate(lines, 1)),
    )
    shown = as_shown(extract(f"<article>{PROSE}{block}</article>", head))
    assert [pre.text_content().splitlines() for pre in shown.iter("pre")] == [lines]


def test_an_empty_line_that_holds_a_line_end_is_one_line() -> None:
    lines = "".join(f"<span class=token-line><span>{each}</span><br></span>" for each in "a\nb")
    assert extract(f"<pre>{lines}</pre>").text == "a\n\nb"


def test_indentation_that_is_hidden_from_screen_readers_stays() -> None:
    code = "<pre>if a:\n<span aria-hidden=true>  </span>b</pre>"
    assert extract(code).text == "if a:\n  b"


def test_numbers_that_are_code_or_data_stay() -> None:
    assert extract("<pre>x = <span class=num>1</span>\n<span>2</span></pre>").text == "x = 1\n2"
    steps = "<table><tr><td>1<td><code>ls</code><tr><td>2<td><code>pwd</code></table>"
    assert extract(steps).text == "1\tls\n2\tpwd"
    printed = "<div><pre>echo 1\necho 2</pre><pre>1\n2</pre></div>"
    assert extract(printed).text == "echo 1\necho 2\n1\n2"


@pytest.mark.parametrize(
    "markup",
    [
        "<div class=language-sh><button>Copy</button><span>sh</span><pre>ls</pre></div>",
        "<div class=highlight-sh><div class=highlight><pre>ls</pre></div></div>",
        "<div class='highlight highlight-source-sh'><pre>ls</pre></div>",
        "<pre data-language=sh><code>ls</code></pre>",
        "<pre class='sourceCode sh'>ls</pre>",
        "<table><tr><td><pre>1</pre><td><pre><code data-lang=sh>ls</code></pre></table>",
        "<div class=language-sh><table><tbody><tr><td><pre>1</pre><td><pre>ls</pre></table></div>",
        "<div class=language-sh><pre>ls</pre><div aria-hidden=true>1</div></div>",
    ],
)
def test_the_language_names_the_fence(markup: str) -> None:
    assert extract(f"<main>{markup}</main>", selector="main").markdown == "```sh\nls\n```"


@pytest.mark.parametrize(
    "code",
    [
        "a\n<span class='line diff remove'>b = 1</span>\n<span class='line diff add'>b = 2</span>",
        "<div>a</div><div class='ec-line del'>b = 1</div><div class='ec-line ins'>b = 2</div>",
        "a\n<del>b = 1</del>\n<ins>b = 2</ins>",
        "a\nb = <del>1</del><ins>2</ins>",
        " a\n<span class='line diff-deleted'>-b = 1</span>\n<ins>+b = 2</ins>",
    ],
)
def test_added_and_removed_lines_are_marked_once(code: str) -> None:
    assert extract(f"<pre>{code}</pre>").text == " a\n-b = 1\n+b = 2"


def test_a_hyphen_in_the_code_is_not_taken_for_the_mark() -> None:
    assert extract("<pre class=language-yaml>- a\n<del>- b</del></pre>").text == " - a\n-- b"
