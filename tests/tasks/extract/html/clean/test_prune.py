import pytest

from nightcrawl.storage.errors import InputError
from tests.tasks.extract.html.pages import extract

BEFORE = "<h1>Guide</h1><div id=start><h2>Start</h2><p>Read on.</p></div>"


@pytest.mark.parametrize(
    "markup",
    [
        "<div id=social-security><h2>Social security</h2><p>KEPT</p></div>",
        "<div id=comments><h2>Comments</h2><p>KEPT</p></div>",
        "<div class=related-work><h2>4. Related work</h2><p>KEPT</p></div>",
        "<h2><span class=mw-headline id=Social_life>KEPT</span></h2>",
        "<p id=share-capital>The share capital of the firm is KEPT in a fund that its members own.",
        "<div id=comments><h2>2 comments</h2><p>KEPT</p></div>",  # It is no declared post.
        "<ul class=menu><li>Soup<li>KEPT, with bread and butter</ul>",
        "<aside class=sidebar><p>KEPT</p></aside>",
        "<blockquote>So it goes.<footer>KEPT</footer></blockquote>",
    ],
)
def test_a_name_may_be_a_topic(markup: str) -> None:
    assert "KEPT" in extract(f"<main>{BEFORE}{markup}</main>").text


@pytest.mark.parametrize(
    "markup",
    [
        "<div id=related-posts><h2>Related posts</h2><a href=/a>How to tie a bowline</a></div>",
        "<div id=newsletter><h2>Newsletter</h2><form>Address <button>Join</button></form></div>",
        "<span class=mw-editsection>[<a href=/e>edit</a>]</span>",
        "<a href=#content>Skip to content</a><a href=#start>¶</a>",
        "<div class=printfooter>Retrieved from here</div>",
    ],
)
def test_boilerplate_goes(markup: str) -> None:
    assert extract(f"<main>{BEFORE}{markup}</main>").text == "Guide\nStart\nRead on."


def test_remove_drops_its_matches_before_anything_else() -> None:
    body = "<main><p>Open <b class=n>7 <i class=n>viewers</i></b>daily</p><p id=t>Noon</p></main>"
    assert extract(body, remove=".n, #t").text == "Open daily"
    assert extract(body, remove=".n", selector="p:first-child").text == "Open daily"
    assert extract(body, remove="*").text == ""
    with pytest.raises(InputError, match="the site's remove"):
        extract(body, remove="p[[")
