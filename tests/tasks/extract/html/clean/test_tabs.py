import pytest

from nightcrawl.tasks.extract.html.clean.tabs import label_panels
from nightcrawl.tasks.extract.html.tree import parse
from tests.tasks.extract.html.pages import extract

NAMES = {"Linux": "Untar it.", "Mac": "Drag it."}
# The whole group, one tab, and one panel
FORMS = {
    "roles and ids": (
        "<div>{tabs}</div>{panels}",
        "<button role=tab aria-controls=p{n}>{name}</button>",
        "<div id=p{n} hidden>{text}</div>",
    ),
    "roles alone": (
        "<div><ul>{tabs}</ul><div>{panels}</div></div>",
        "<li role=tab>{name}</li>",
        "<div role=tabpanel hidden>{text}</div>",
    ),
    "Bootstrap 3": (
        "<ul class='nav nav-pills'>{tabs}</ul><div>{panels}</div>",
        "<li><a data-toggle=pill href=#p{n}>{name}</a></li>",
        "<div id=p{n} style='display:none'>{text}</div>",
    ),
    "Bootstrap 5": (
        "<nav><div class='nav nav-tabs'>{tabs}</div></nav><div>{panels}</div>",
        "<button data-bs-target=#p{n}>{name}</button>",
        "<div id=p{n}>{text}</div>",
    ),
    "radio buttons in a row": (
        "<div><div>{tabs}</div><div>{panels}</div></div>",
        "<input type=radio id=r{n}><label for=r{n}>{name}</label>",
        "<div>{text}</div>",
    ),
    "radio buttons between the panels": (
        "<div>{panels}</div>",
        "",
        "<input type=radio id=r{n}><label for=r{n}>{name}</label><div>{text}</div>",
    ),
    "radio buttons inside their labels": (
        "<div>{tabs}</div><div>{panels}</div>",
        "<label><input type=radio name=tabs value={n}>{name}</label>",
        "<div>{text}</div>",
    ),
    "jQuery UI": (
        "<div class=tabs><ul>{tabs}</ul>{panels}</div>",
        "<li><a href=#p{n}>{name}</a></li>",
        "<div id=p{n}>{text}</div>",
    ),
    "names alone": (
        "<div class=tab>{tabs}</div>{panels}",
        "<button onclick=show({n})>{name}</button>",
        "<div class=tabcontent>{text}</div>",
    ),
    "code for panels": (
        "<div>{tabs}</div>{panels}",
        "<a role=tab href=#p{n}>{name}</a>",
        "<pre id=p{n} hidden>{text}</pre>",
    ),
    "no row": ("<div>{panels}</div>", "", "<div class=tab data-title={name}><p>{text}</p></div>"),
}


def group(form: str, names: dict[str, str], first: int = 0) -> str:
    whole, tab, panel = FORMS[form]
    each = [{"n": n, "name": name, "text": names[name]} for n, name in enumerate(names, first)]
    tabs, panels = ("".join(part.format(**one) for one in each) for part in (tab, panel))
    return whole.format(tabs=tabs, panels=panels)


def lines_of(body: str, selector: str | None = "main") -> list[str]:
    return extract(f"<main>{body}</main>", selector=selector).text.splitlines()


@pytest.mark.parametrize("selector", [None, "main"])
@pytest.mark.parametrize("form", FORMS)
def test_each_panel_comes_under_its_own_label(form: str, selector: str | None) -> None:
    body = f"{group(form, NAMES)}<p>Then</p>{group(form, {'A': 'a', 'B': 'b', 'C': 'c'}, 2)}"
    assert lines_of(body, selector) == ["Linux", "Untar it.", "Mac", "Drag it.", "Then", *"AaBbCc"]


@pytest.mark.parametrize("inner", FORMS)
@pytest.mark.parametrize("outer", ["roles alone", "radio buttons in a row"])
def test_tabs_inside_tabs(outer: str, inner: str) -> None:
    body = group(outer, {"Old": group(inner, NAMES, 2), "New": "Wait."})
    assert lines_of(body) == ["Old", "Linux", "Untar it.", "Mac", "Drag it.", "New", "Wait."]


def test_the_only_panel_belongs_to_the_chosen_tab() -> None:
    tabs = "<div><p role=tab>Linux</p><p role=tab aria-selected=true>Mac</p></div>"
    assert lines_of(f"{tabs}<div role=tabpanel>Drag it.</div>") == ["Linux", "Mac", "Drag it."]
    tabs = "<div><p role=tab aria-selected=true>Linux</p><p role=tab>Mac</p></div>"
    assert lines_of(f"{tabs}<div role=tabpanel>Untar it.</div>") == ["Mac", "Linux", "Untar it."]


def test_short_panels_are_not_the_labels_of_the_next_group() -> None:
    panels = "<div class=tabs><div class=tab>{}</div><div class=tab>{}</div></div>"
    assert lines_of(panels.format(*"ab") + panels.format(*"cd")) == [*"abcd"]


def test_tabs_are_not_the_panels_of_other_tabs() -> None:
    row = "<div><div role=tab>{}</div><div role=tab>{}</div></div>"
    assert lines_of(row.format(*"ab") + row.format(*"cd")) == [*"abcd"]


def test_a_lone_radio_button_makes_no_panel() -> None:
    field = "<div><input type=radio id=r><label for=r>Cheap</label><hr></div><div hidden>Sent</div>"
    root = parse(field.encode())
    label_panels(root)
    assert root.find(".//*[@role]") is None


def test_a_panel_with_its_label_for_a_heading_has_it_once() -> None:
    body = group("roles alone", {"Size": "<h2>Size</h2><p>4 m</p>", "Care": "Oil it."})
    assert lines_of(body) == ["Size", "4 m", "Care", "Oil it."]


@pytest.mark.parametrize(
    "row",
    [
        "<div><input type=radio id=s value=s><label for=s>A</label><br>"
        "<input type=radio id=m value=m><label for=m>B</label></div>",
        "<ul class=tabs><li><a href=/a>A</a><li><a href=/b>B</a></ul>",
        "<ul class=table><li>A<li>B</ul>",
    ],
)
def test_options_and_links_to_other_pages_label_nothing(row: str) -> None:
    assert lines_of(f"{row}<div><div class=tab>c</div><div class=tab>d</div></div>") == [*"ABcd"]


def test_a_control_character_does_not_make_the_page_unreadable() -> None:
    assert lines_of(group("roles alone", {"A&#1;": "&#2;a", "B": "b"})) == [*"AaBb"]
