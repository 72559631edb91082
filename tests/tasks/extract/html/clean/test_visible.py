import pytest

from tests.tasks.extract.html.pages import extract


def test_streamed_content_takes_the_place_of_its_fallback() -> None:
    body = """<main><h1>Walk</h1><!--$?--><template id="B:0"></template>Wait<p>Loading</p>
        <!--$--><p>Still loading</p><!--/$--><p>Soon</p><!--/$--><p>End</p></main>
        <div hidden id="S:0"><p>Start</p><template id="P:1"></template></div>
        <div hidden id="S:1"><p>Middle</p></div><div hidden id="S:7">Never placed</div>"""
    assert extract(body).text == "Walk\nStart\nMiddle\nEnd"


@pytest.mark.parametrize(
    "markup",
    [
        "<h3>Dogs</h3><div class=accordion-body hidden>Welcome</div>",
        "<dl><dt>Dogs</dt><dd style='display:none'>Welcome</dd></dl>",
        "<h3><button aria-expanded=false>Dogs</button></h3><div hidden>Welcome</div>",
        "<div class=faq><h3>Dogs</h3><p hidden>Welcome</p></div>",
        "<details><summary>Dogs</summary>Welcome</details>",
        "<p>Dogs</p><x-a><template shadowrootmode=open>Welcome</template></x-a>",
    ],
)
def test_what_a_click_shows_is_content(markup: str) -> None:
    others = "<div hidden>Copied</div><ul class='menu collapse' hidden><li>Home</ul>"
    assert extract(f"<section>{markup}</section><hr>{others}").text == "Dogs\nWelcome"


def test_each_tab_comes_with_its_label() -> None:
    tabs = "".join(f"<li><a role=tab href=#{name}>{name}</a>" for name in ("Linux", "Mac"))
    panels = "<div role=tabpanel id=Linux>Untar</div><div role=tabpanel id=Mac hidden>Drag</div>"
    for name in ("tabs", "nav nav-tabs"):
        assert extract(f"<ul class='{name}'>{tabs}</ul>{panels}").text == "Linux\nUntar\nMac\nDrag"


def test_words_are_written_as_they_are_searched_for_and_code_as_it_is() -> None:
    body = (
        "<p>schlen&shy;dern <b>Cafe\u0301</b> Ba\xadrolo&#1;</p><pre>e\u0301<b>\xad</b>\xad.</pre>"
    )
    assert extract(body).text == "schlendern Caf\xe9 Barolo\ne\u0301\xad\xad."
