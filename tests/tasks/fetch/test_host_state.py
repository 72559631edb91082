import pytest

from nightcrawl.tasks.fetch.host_state import HostState, retry_after
from nightcrawl.tasks.web.http.exchange import Exchange, Headers
from nightcrawl.tasks.web.reasons import Reason, Refusal
from tests.tasks.frontier.in_memory import NOW, SECOND, SITE


@pytest.fixture
def state():
    return HostState("site.test", "site.test")


def wait_after(state, status, *, delay=1, retry=False, headers=(), **fields):
    """The pause after an answer that ends as soon as the host is ready."""
    ended = state.ready_at or NOW
    exchange = Exchange(SITE, status=status, headers=Headers(headers), **fields)
    state.observe(exchange, ended, delay, retry=retry)
    return (state.ready_at - ended) / SECOND


def test_the_longer_of_delay_and_crawl_delay_holds(state):
    state.crawl_delay = 5
    assert [wait_after(state, 200, delay=delay) for delay in (0, 1, 8)] == [5, 5, 8]


def test_rate_limits_double_the_pause_and_answers_halve_it(state):
    assert [wait_after(state, 429) for _ in range(7)] == [2, 4, 8, 16, 32, 60, 60]
    assert [wait_after(state, 200) for _ in range(3)] == [30, 15, 7.5]


def test_one_broken_page_slows_its_host_only_once(state):
    assert [wait_after(state, 500, retry=n > 0) for n in range(3)] == [2, 2, 2]
    assert state.failures == 1


def test_a_slow_host_gets_a_longer_pause_that_a_fast_error_does_not_shorten(state):
    assert wait_after(state, 200, elapsed=3) == 6
    assert wait_after(state, 404, elapsed=0.01) == 6
    assert wait_after(state, 200, elapsed=3, delay=0) == 0


def test_a_large_download_is_no_sign_of_strain(state):
    assert wait_after(state, 200, elapsed=4, wire_body=bytes(2**22)) == 1


def test_the_twentieth_failure_in_a_row_parks_the_host(state):
    silent = Refusal(Reason.TIMEOUT, "")
    waits = [wait_after(state, None, failure=silent) for _ in range(20)]
    assert (max(waits[:19]), waits[19], state.reason) == (8, 12 * 3600, "host_parked")


@pytest.mark.parametrize(("asked", "wait"), [("120", 120), ("0", 2), ("9" * 400, 30 * 86400)])
def test_retry_after_lengthens_the_pause_and_no_setting_shortens_it(state, asked, wait):
    assert wait_after(state, 503, headers=[("Retry-After", asked)]) == wait
    state.update_pause(0)
    assert state.ready_at == NOW + wait * SECOND


@pytest.mark.parametrize(
    ("value", "seconds"),
    [
        ("Sun, 06 Nov 1994 08:50:00 GMT", 60),
        ("Sun Nov  6 08:50:00 1994", 60),
        ("Sun, 06 Nov 1994 08:00:00 GMT", 0),
        (" 1.5 ", 1.5),
        ("-1", None),
        ("²", None),
        ("soon", None),
    ],
)
def test_retry_after_is_read_against_the_servers_clock(value, seconds):
    headers = Headers([("Date", "Sun, 06 Nov 1994 08:49:00 GMT"), ("Retry-After", value)])
    assert retry_after(Exchange(SITE, headers=headers)) == seconds
