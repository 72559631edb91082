import pytest

from tests.tasks.extract.html.pages import extract


@pytest.mark.parametrize("selector", [None, "main"])
@pytest.mark.parametrize(
    ("markup", "anchors"),
    [
        ("<h2 id=own>Tides</h2>", ["own Tides"]),
        ("<a name=before></a><h2>Tides</h2>", ["before Tides"]),
        ("<section id=outer><div><i></i><h2>Tides</h2></div></section>", ["outer Tides"]),
        ("<div id=kept><h2 id=own>Tides<a href=#kept></a></h2></div>", ["kept Tides"]),
        ("<section id=outer><p>Ebb</p><i></i><h2>Tides</h2></section>", None),
    ],
)
def test_a_heading_s_fragment(markup: str, anchors: list[str] | None, selector: str | None) -> None:
    assert (
        extract(f"<main>{markup}<p>Twice a day.</p></main>", selector=selector).anchors == anchors
    )
