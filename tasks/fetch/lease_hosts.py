"""The hosts of one lease: load their stored state, and hand it back for the commit."""

import pyarrow as pa

from nightcrawl.storage.tables.crawl import HOSTS
from nightcrawl.tasks.entry import Entry, to_rows
from nightcrawl.tasks.fetch.context import FetchContext
from nightcrawl.tasks.fetch.host import Host, HostQueue
from nightcrawl.tasks.fetch.host_state import HostState
from nightcrawl.tasks.fetch.recorder import Recorder
from nightcrawl.tasks.frontier.patterns.learner import Patterns
from nightcrawl.tasks.lease import Lease
from nightcrawl.tasks.web.render.predictor import RenderPredictor
from nightcrawl.tasks.web.urls.normalize import domain_of, host_of


class LeaseHosts:
    def __init__(self, context: FetchContext, lease: Lease) -> None:
        self._context, self._lease, scratch = context, lease, lease.scratch(context.store)
        self._states = {
            row["host"]: HostState(**row) for row in scratch.get_table("hosts").to_pylist()
        }
        self.domains = set(lease.domains)  # those that have not been handed over yet
        self.by_name: dict[str, Host] = {}
        for entry in Entry.from_rows(scratch.get_table("urls")):
            if host := self.get(host_of(entry.key)):
                host.queue.add(entry)

    def get_held(self, name: str) -> Host | None:
        return self.get(name) if domain_of(name) in self.domains else None

    def get(self, name: str) -> Host | None:
        if name not in self.by_name and (domain := domain_of(name)) in self._lease.domains:
            state, share = (
                self._states.get(name) or HostState(name, domain),
                self._lease.hosts.get(name),
            )
            ready_at, delay = state.ready_at, self._context.delay_for(name)
            state.update_pause(delay)
            self.by_name[name] = Host(
                state,
                delay,
                HostQueue(share.discoveries if share else 0),
                Patterns(state.families, patience=self._context.rules.settings.trap_patience),
                RenderPredictor(state.scripts),
                follows=bool(share and share.follows),
                has_more=bool(share and share.has_more),
                changed=state.ready_at != ready_at,
            )
        return self.by_name.get(name)

    def flush(self, recorder: Recorder) -> pa.Table:
        """The rows of `hosts` that have changed since the last call."""
        hosts = [host for host in self.by_name.values() if host.state.domain in self.domains]
        for host in hosts:
            # A host whose robots.txt redirects to another host must wait until that host is ready.
            for request in host.robots_requests:
                if host.state.ready_at:
                    owner = self.by_name[host_of(request.origin)]
                    owner.state.wait_until(host.state.ready_at)
                    owner.state.reason, owner.changed = host.state.reason, True
        changed = [host for host in hosts if host.changed]
        for host in changed:
            host.state.families = host.patterns.dump()
            host.state.scripts = host.scripts.dump()
            while host.scripts.proved:
                recorder.needs_rendering.append((host.name, host.scripts.proved.pop()))
            if host.patterns.reopened:
                recorder.reopened.append(host.name)
            host.changed = host.patterns.reopened = False
        return to_rows(HOSTS, [host.state for host in changed])
