"""Prefect's own engine and client, against the embedded server."""

import httpx
import pytest

pytestmark = pytest.mark.usefixtures("prefect")


def stored(state):
    from prefect import get_client

    with get_client(sync_client=True) as client:
        return client.read_flow_run(state.state_details.flow_run_id)


def test_a_flow_of_mapped_tasks_runs_and_is_on_record():
    from prefect import flow, task

    squares = flow(lambda numbers: task(lambda n: n * n).map(numbers).result())
    state = squares([1, 2, 3], return_state=True)
    run = stored(state)
    assert state.result() == [1, 4, 9]
    assert (run.state.is_completed(), run.run_count) == (True, 1)
    assert run.parameters == {"numbers": [1, 2, 3]}
    assert run.expected_start_time <= run.start_time <= run.state.timestamp


def test_a_failure_reaches_its_hook_with_the_run_that_it_ended():
    from prefect import flow

    seen = []
    hook = lambda flow, flow_run, state: seen.append((flow_run.id, state.message))  # noqa: E731
    state = flow(lambda: int("x"), on_failure=[hook])(return_state=True)
    assert stored(state).state.is_failed()
    assert seen == [(stored(state).id, state.message)]
    assert "invalid literal" in state.message


def test_only_its_secret_path_is_answered():
    from prefect.settings import get_current_settings

    url = httpx.URL(f"{get_current_settings().api.url}/flows/")
    with httpx.Client(trust_env=False) as client:
        assert client.post(url, json={"name": "a"}).status_code == 200
        assert client.post(url.copy_with(path="/guess/api/flows/")).status_code == 404
