import pytest

from tests.tasks.extract.html.pages import as_shown, extract

BODY = "<p>Stop the service before you do this.</p>"


def headings_of(box: str) -> list[str]:
    body = f"<main><h2>Set up</h2><p>First.</p>{box}</main>"
    shown = as_shown(extract(body, selector="main"))
    assert "Mind" in shown.text_content()
    return [heading.text for heading in shown.iter("h2", "h3")]


@pytest.mark.parametrize(
    "box",
    [
        f"<div class=note><h3 class=title>Mind</h3>{BODY}</div>",
        f"<div class=caution><div><div><div><h3>Mind</h3></div></div></div>{BODY}</div>",
        f"<div class='alert alert-info'><img src=i.png><h3>Mind</h3>{BODY}</div>",
        f"<section role=note><h3>Mind</h3>{BODY}</section>",
        f"<aside><h3>Mind</h3>{BODY}</aside>",
        f"<div class=hinweis><h3>Mind</h3>{BODY}</div><p>Second.</p>",
    ],
)
def test_the_title_of_a_box_is_no_heading(box: str) -> None:
    assert headings_of(box) == ["Set up"]


@pytest.mark.parametrize(
    "section",
    [
        f"<div class=sect2><h3>Mind</h3>{BODY}</div>",
        f"<div class=release-note><h3>Mind</h3>{BODY}</div>",
        f"<div><h3>Mind</h3><p>By Ann</p></div>{BODY}",
    ],
)
def test_the_title_of_a_section_is(section: str) -> None:
    assert headings_of(section) == ["Set up", "Mind"]
