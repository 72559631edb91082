"""The runner's process: it registers the deployments, and starts a process for each run."""

import asyncio
from datetime import UTC, datetime
from pkgutil import resolve_name
from uuid import UUID

import httpx
from prefect import State
from prefect.client.orchestration import PrefectClient, get_client
from prefect.client.schemas.actions import DeploymentScheduleCreate, GlobalConcurrencyLimitUpdate
from prefect.client.schemas.filters import FlowRunFilter
from prefect.client.schemas.objects import ConcurrencyLimitConfig, ConcurrencyLimitStrategy
from prefect.client.schemas.schedules import CronSchedule, IntervalSchedule
from prefect.deployments.runner import RunnerDeployment
from prefect.exceptions import ObjectNotFound
from prefect.runner import Runner
from prefect.states import Crashed
from prefect.types.entrypoint import EntrypointType

from nightcrawl.flows.runtime.processes import Parent
from nightcrawl.flows.runtime.service.plan import Deployment, deployments
from nightcrawl.flows.settings.sources import load_settings
from nightcrawl.storage.errors import NightcrawlError

_POLL = 3  # seconds between checks for runs to start
_CUT_OFF = "It was cut off. What it had committed is kept."
_ANCHOR = datetime(2024, 1, 1, tzinfo=UTC)  # fixed, so that a restart does not shift an interval


async def main(parent: Parent) -> None:
    # Each deployment has a limit of its own, so that a long run of one never holds up another.
    runner = Runner("nightcrawl", query_seconds=_POLL, limit=None, pause_on_shutdown=False)
    switched_off = []
    async with get_client() as client:
        try:
            for plan in deployments(load_settings({})):
                deployment_id = await runner.aadd_deployment(await _describe(plan, client))
                stored = await client.read_deployment(deployment_id)
                if stored.paused or not all(entry.active for entry in stored.schedules):
                    switched_off.append(plan.name)
                await _mark_lost_runs_crashed(client, plan, deployment_id)
        except NightcrawlError as error:
            parent.send(str(error))
            return
        except (httpx.HTTPError, RuntimeError) as error:
            parent.send(
                f"The Prefect server at {client.api_url} did not take the deployments "
                f"({str(error).partition(chr(10))[0]}). Check that it is running and that "
                "PREFECT_API_AUTH_STRING is right, or unset PREFECT_API_URL to have one started."
            )
            return
    parent.send(switched_off)
    await runner.start()


async def _describe(plan: Deployment, client: PrefectClient) -> RunnerDeployment:
    """The config says when it runs. What the user has switched off in the UI stays off."""
    try:
        before = await client.read_deployment_by_name(f"{plan.name}/{plan.name}")
        paused, active = before.paused, all(entry.active for entry in before.schedules)
    except ObjectNotFound:
        paused, active = False, True
    schedules: list[CronSchedule | IntervalSchedule] = []
    if plan.cron:
        schedules.append(CronSchedule(cron=plan.cron, timezone=plan.timezone))
    if plan.interval:
        schedules.append(IntervalSchedule(interval=plan.interval, anchor_date=_ANCHOR))
    deployment = RunnerDeployment.from_flow(
        resolve_name(plan.entrypoint),
        plan.name,
        schedules=[DeploymentScheduleCreate(schedule=one, active=active) for one in schedules],
        paused=paused,
        concurrency_limit=ConcurrencyLimitConfig(
            limit=plan.at_once, collision_strategy=ConcurrencyLimitStrategy(plan.when_busy)
        ),
        entrypoint_type=EntrypointType.MODULE_PATH,
    )
    deployment.entrypoint = plan.entrypoint
    return deployment


async def _mark_lost_runs_crashed(client: PrefectClient, plan: Deployment, id: UUID) -> None:
    """A run cut off by a power failure would hold its deployment's only slot for ever.

    The server frees a slot when its lease expires, but keeps leases in memory. A run under way
    that belongs to no work pool was started by an earlier `serve`, since there is one at a time.
    """
    under_way = {"type": {"any_": ["PENDING", "RUNNING", "CANCELLING"]}}
    ours = FlowRunFilter.model_validate({"deployment_id": {"any_": [id]}, "state": under_way})
    runs = await client.read_flow_runs(flow_run_filter=ours)
    lost = [run for run in runs if not run.work_pool_name]
    flow = resolve_name(plan.entrypoint)
    for run in lost:
        crashed: State[None] = Crashed(message=_CUT_OFF)
        for hook in flow.on_crashed_hooks:
            await asyncio.to_thread(hook, flow, run, crashed)
        await client.set_flow_run_state(run.id, crashed, force=True)
    if limit := (await client.read_deployment(id)).global_concurrency_limit:
        taken = GlobalConcurrencyLimitUpdate(active_slots=len(runs) - len(lost))
        await client.update_global_concurrency_limit(limit.name, taken)


if __name__ == "__main__":
    asyncio.run(main(Parent()))
