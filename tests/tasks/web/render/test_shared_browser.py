import pytest


def test_the_leases_of_a_process_share_a_browser_until_the_last_has_ended():
    shared_browser = pytest.importorskip("nightcrawl.tasks.web.render.browser").shared_browser
    with shared_browser("agent", 1) as first:
        with shared_browser("agent", 1) as second, shared_browser("other", 1) as other:
            assert first is second is not other
        assert not first._loop.is_closed()
    assert first._loop.is_closed()
