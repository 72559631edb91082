from html import escape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.tasks.extract.html.pages import ARTICLE, PROSE, as_shown, extract

# Each highlighter's way: the whole listing, one line, and what stands between lines.
WAYS = [
    ("<pre>{lines}</pre>", "{line}", "\n"),
    ("<pre>{lines}</pre>", "<span class=comment>{line}</span>", "<br>"),
    ("<pre><button>Copy</button><code>{lines}</code></pre>", "<div>{line}</div>", ""),
    ("<pre>{lines}</pre>", "<span class=line>{line}</span>", ""),
    ("<pre>{lines}</pre>", "<span class=line>{line}</span>", "\n"),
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
def test_what_goes_into_a_listing_comes_out(whole, each, between, middle, head) -> None:
    lines = ["start", *middle, "  end"]
    listing = whole.format(
        numbers="\n".join(str(n + 1) for n in range(len(lines))),
        lines=between.join(each.format(n=n, line=escape(line)) for n, line in enumerate(lines, 1)),
    )
    shown = as_shown(extract(f"<article>{PROSE}{listing}</article>", head))
    assert [pre.text_content().splitlines() for pre in shown.iter("pre")] == [lines]


def test_numbers_that_are_code_or_data_stay() -> None:
    assert extract("<pre>x = <span class=num>1</span>\n<span>2</span></pre>").text == "x = 1\n2"
    steps = "<table><tr><td>1<td><code>ls</code><tr><td>2<td><code>pwd</code></table>"
    assert extract(steps).text == "1\tls\n2\tpwd"
