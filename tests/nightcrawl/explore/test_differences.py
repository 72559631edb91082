import pytest

from nightcrawl.explore.differences import COLUMNS, in_body, in_facts
from nightcrawl.explore.words import marked


def version(text="", markdown=None, **columns):
    return dict.fromkeys(COLUMNS) | {"text": text, "markdown": markdown or text} | columns


@pytest.mark.parametrize(
    ("old", "new", "shown"),
    [
        (("A\n1 *", "# A\n\n1 \\*"), ("A\n2 *", "# A\n\n2 \\*"), "A\n[-1-]{+2+} *"),
        (("A", "# A"), ("A\nB", "# A\n\n## B"), "A\n{+B+}"),
        (("A\nb", "# A\n\nb"), ("A\nb!", "## A\n\nb!"), "#{+#+} A\n\nb{+!+}"),
        (("a:\n  b: 1",), ("a:\n\tb: 2",), "a:\n[-··-]{+→+}b: [-1-]{+2+}"),
        (("a()\nb()",), ("a() b()",), "a()[-↵-]\n{+·+}b()"),
        (("a()\nb()",), ("a()\n\nb()",), "a()\n{+↵+}\nb()"),
    ],
)
def test_the_body_shows_the_text_unless_the_markdown_shows_more(old, new, shown):
    assert marked(in_body(version(*old), version(*new))) == shown


def test_each_other_column_that_differs_is_named():
    old = version(title="A", author="Ann", metadata="{}", anchors=["one Tides", " Ports"])
    new = version(title="A", language="en", anchors=["two Tides", " Ports"])
    assert [f"{label}: {marked(pieces)}" for label, pieces in in_facts(old, new)] == [
        "Author: [-Ann-]",
        "Language: {+en+}",
        "Anchors: #[-one-]{+two+}",
    ]
