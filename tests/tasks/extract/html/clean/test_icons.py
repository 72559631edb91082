import pytest

from tests.tasks.extract.html.pages import as_shown, extract

TICK, CROSS = "<i class='fa fa-check'></i>", "<i class='fa fa-times'></i>"
RING = "M2 12a10 10 0 1020 0 10 10 0 10-20 0z"
PAIRS = [
    (TICK, CROSS),
    ("<span class='bi bi-check-circle-fill'></span>", "<span class='bi bi-x-lg'></span>"),
    ("<span class=shop-icon-tick></span>", "<span class=shop-icon-cross></span>"),
    ("<svg data-testid=CheckIcon></svg>", "<svg data-testid=CloseIcon></svg>"),
    ("<svg><use href=/all.svg#check></use></svg>", "<svg><use href=/all.svg#x></use></svg>"),
    ("<span class=icon-done><svg></svg></span>", "<iconify-icon icon=mdi:close></iconify-icon>"),
    ("<img src=/img/icon-yes.svg>", "<img src=/img/icon-no.svg alt=''>"),
    ("<svg><path d='M3 13l6 6L21 5'/></svg>", "<svg><path d='M5 5l14 14M19 5 5 19'/></svg>"),
    (
        f"<svg><path d='{RING}'></path><polyline points='7,12 10,16 17,8'></polyline></svg>",
        f"<svg><path d='{RING}m6-4 8 8'></path><line x1=16 y1=8 x2=8 y2=16></line></svg>",
    ),
]


def text_of(body: str, selector: str | None = "main") -> str:
    return extract(f"<main>{body}</main>", selector=selector).text


def row(*cells: str) -> str:
    return f"<table><tr><th>Gauge<th>A<th>B<tr><td>Radar<td>{'<td>'.join(cells)}</table>"


@pytest.mark.parametrize("selector", [None, "main"])
@pytest.mark.parametrize(("tick", "cross"), PAIRS)
def test_ticks_and_crosses_are_text(tick: str, cross: str, selector: str | None) -> None:
    assert text_of(row(tick, cross), selector).endswith("Radar\t✓\t✗")
    assert text_of(row(tick, tick), selector).endswith("Radar\t✓\t✓")
    assert text_of(f"<ul><li>{tick}Sun<li>{cross} Wind</ul>", selector) == "✓ Sun\n✗ Wind"
    assert text_of(f"<p>Sun: {tick}</p>", selector) == "Sun: ✓"


def test_so_they_are_in_a_grid_of_boxes() -> None:
    assert text_of(f"<div>Sun</div><div>{TICK}</div><div>{CROSS}</div>") == "Sun\n✓\n✗"


def test_an_icon_alone_in_a_cell_is_written_as_the_page_names_it() -> None:
    cells = "<svg><title>Planned</title></svg>", "<i class='fa fa-check' aria-label=Included></i>"
    assert text_of(row(*cells)).endswith("Radar\tPlanned\tIncluded")


@pytest.mark.parametrize(
    "markup",
    [
        f"<ul><li>{TICK} Sun<li>{TICK} Wind</ul>",
        f"<ul><li><a href=/>{TICK} Sun</a><li>Wind <button>{CROSS}</button></ul>",
        f"<div>{CROSS} Sun</div><div>Wind</div>",
        "<p>Sun <i class='fa fa-star checked'></i><p>Wind <i class='fa fa-wind fa-2x'></i>",
        "<p>Sun <span class='border-x no-wrap'></span><p>Wind <img src=/flags/no.png>",
        "<p>Sun <svg><path d='M4 9l8 8 8-8'/></svg><p>Wind <svg><path d='M4 4h9v9H4z'/></svg>",
        "<ul><li><input type=checkbox name=a checked>Sun<li><input type=checkbox>Wind</ul>",
    ],
)
def test_decoration_and_controls_are_not(markup: str) -> None:
    assert text_of(markup) == "Sun\nWind"


@pytest.mark.parametrize("selector", [None, "main"])
@pytest.mark.parametrize(
    "item",
    [
        "<li><input type=checkbox disabled {state}> {words}</li>",
        "<li><p><input type=checkbox disabled {state}>{words}</p></li>",
        "<li class=task-list-item><label><input type=checkbox {state}></label>{words}</li>",
        "<li data-type=taskItem><label><input type=checkbox {state}></label><div><p>{words}</div>",
    ],
)
def test_a_task_list_keeps_its_boxes(item: str, selector: str | None) -> None:
    items = item.format(state="checked", words="Mount") + item.format(state="", words="(Level)")
    content = extract(f"<main><ul>{items}</ul></main>", selector=selector)
    assert content.text == "[x] Mount\n[ ] (Level)"
    assert content.markdown == "- [x] Mount\n- [ ] (Level)"
    as_shown(content)
