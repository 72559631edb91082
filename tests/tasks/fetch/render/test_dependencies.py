from nightcrawl.tasks.fetch.render.dependencies import Dependencies, Dependency

URL = "https://site.test/data"


def test_a_page_that_an_earlier_release_rendered_is_rendered_again():
    """It may hold an error message, since the requests that had failed were not stored."""
    before = Dependencies.load(f'[["{URL}","data",{{}},"abc","etag",null]]')
    assert (before.was_answered(URL), before.can_be_checked) == (True, False)
    assert not Dependencies.load("[]").can_be_checked
    assert Dependencies.load(Dependencies([], 500).dump()).can_be_checked


def test_a_failure_is_known_again_whatever_its_query():
    before = Dependencies.load(
        Dependencies([Dependency(f"{URL}?t=1", "data", {}, "abc", failed=True)], 500).dump()
    )
    assert (before.had_failed(f"{URL}?t=2"), before.was_answered(f"{URL}?t=1")) == (True, False)
