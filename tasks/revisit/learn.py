"""Add a batch of visits to what is known of their pages and hosts.

A page's change rate is the sum of three: a steady rate, a burst rate that fades within weeks, and
the rate of changes that a sitemap or feed announces. Only the first two need polling.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from duckdb import DuckDBPyConnection
from numpy.typing import DTypeLike, NDArray

from nightcrawl.storage.sql import load, query
from nightcrawl.storage.tables.revisit import ESTIMATES, HOST_ESTIMATES, SMALL_HOSTS
from nightcrawl.tasks.revisit import rates
from nightcrawl.tasks.revisit.hints import HintAccuracy
from nightcrawl.tasks.revisit.rates import Flags, Floats
from nightcrawl.tasks.revisit.skill import Skill

_PAGE_FORMAT, _HOST_FORMAT = np.dtype("<f2"), np.dtype("<f4")
_BURST_DAYS = 25  # in which a change's weight in a burst falls to 1/e
_BURST_GAIN = 0.12  # further changes that are expected after a single change
_ANNOUNCED_DAYS = 60  # that the rate of announced changes is averaged over
_FEW_PAGES = 20  # hosts with fewer say too little alone, and their skill is judged together
_LEARNING_DAYS = 30
_SURPRISE = 4  # a change has weight 1/e if 0.25 changes were expected


@dataclass(frozen=True)
class Estimates:
    """The updated estimates. Each array has one row for each row of `pages`."""

    posterior: Floats  # the probability of each candidate steady rate
    extra_rate: Floats  # further changes a day that only polling finds
    trusted: Flags  # whether its host's sitemap and feed dates are trusted
    pages: pa.Table
    hosts: pa.Table
    host_signals: pa.Table  # what affects the hosts' other pages; see siblings.sql


def learn(con: DuckDBPyConnection, visits: pa.Table) -> Estimates:
    """`visits` is the result of history.sql."""
    plain = visits.drop_columns(["evidence", "past"])
    seen = {name: plain[name].to_numpy() for name in plain.column_names}
    days, changed, is_page = seen["days"], seen["changed"], seen["is_page"]
    encoded = visits["host"].combine_chunks().dictionary_encode()
    names = pa.concat_arrays([encoded.dictionary, pa.array([SMALL_HOSTS], encoded.dictionary.type)])
    host_of = encoded.indices.to_numpy()
    visited_hosts = {"visited_hosts": pa.table({"host": names, "place": np.arange(len(names))})}
    size, latest = rates.HOST_KINDS * _HOST_FORMAT.itemsize, pc.max(visits["visited_at"]).as_py()
    known = query(con, load(__file__, "hosts"), visited_hosts, size=size, now=latest)

    def by_host(values: Floats | Flags) -> Floats:
        return np.bincount(host_of, values, len(names)).astype(np.float64)

    # A page that is known to change unannounced is polled anyway, and does not count as missed.
    undated = changed & is_page & ~seen["dated"] & visits["hinted_at"].is_valid().to_numpy()
    missed = by_host(undated & (seen["burst"] < 0.5))
    was = HintAccuracy.of(known)
    # A date that gives only the day may be from before the last visit, so it cannot prove false.
    confirmed = seen["dated"] & changed
    accuracy = was.after(by_host(seen["hinted"] | confirmed), by_host(confirmed), missed)
    was_announced = seen["dated"] & accuracy.trusted[host_of]
    unannounced = changed & ~was_announced

    host_pages = known["visited_pages"].to_numpy() + by_host(is_page & ~seen["counted"])
    is_small = (host_pages < _FEW_PAGES) & (np.arange(len(names)) < len(names) - 1)
    group_of = np.where(is_small[host_of], len(names) - 1, host_of)
    # On a small host, a page's estimate is little more than the prior for some weeks.
    is_learned = ~is_small[host_of] | (seen["watched_days"] - days > _LEARNING_DAYS)
    tests = is_page & is_learned & (days > 0) & (seen["predicted"] > 0)
    skill = Skill.of(known).after(
        *(of[tests] for of in (group_of, seen["predicted"], days, unannounced))
    )

    after, host_evidence, siblings = _add_evidence(visits, known, host_of, unannounced)
    posterior = rates.posterior_of(after, siblings)

    burst = _burst(seen["burst"], days, unannounced)
    # Where a host's pages all change alike, a run of changes is chance.
    differ = (rates.spread(rates.posterior_of(np.zeros_like(after), siblings)) - 0.5).clip(0, 1)
    burst_rate = differ * _BURST_GAIN * burst**2 / _BURST_DAYS
    polled_rate = rates.estimate(posterior) + burst_rate
    span = np.minimum(seen["watched_days"] - days, _ANNOUNCED_DAYS)
    announced_changes = seen["announced_rate"] * span + (changed & was_announced)
    announced = announced_changes / (span + days).clip(min=1)

    surprise = (unannounced & is_page) * np.exp(-_SURPRISE * polled_rate * days)
    host_signals = {
        "host": names,
        "surprises": (surprises := by_host(surprise)),
        "days": by_host(surprise * days) / surprises.clip(min=1e-9),
        "lost_trust": (lost_trust := was.relied_on & ~accuracy.relied_on),
    }
    hosts = {"host": names, "evidence": _pack(host_evidence, _HOST_FORMAT), **vars(accuracy)}
    hosts |= {"visited_at": known["visited_at"], "visited_pages": host_pages, **skill.columns()}
    hosts["lean"] = pa.array(skill.lean, mask=is_small)
    pages = dict(zip(visits.column_names, visits.columns, strict=True)) | {
        "evidence": _pack(after, _PAGE_FORMAT),
        "link_visits": seen["link_visits"] + (seen["linked"] & ~was_announced),
        "change_rate": polled_rate + announced,
        "burst": burst,
        "announced_rate": announced,
        "pooled": is_page,
        "planned_at": pa.nulls(visits.num_rows),
    }
    return Estimates(
        posterior,
        burst_rate + announced * ~accuracy.relied_on[host_of],
        accuracy.trusted[host_of],
        pa.table(pages, schema=ESTIMATES.schema),
        pa.table(hosts, schema=HOST_ESTIMATES.schema),
        pa.table(host_signals).filter((surprises > 0) | lost_trust),
    )


def _add_evidence(
    visits: pa.Table, hosts: pa.Table, host_of: NDArray[np.intp], changed: Flags
) -> tuple[Floats, Floats, Floats]:
    """The new evidence of each page, of each host, and of each page's host without that page."""
    days, is_page, pooled = (visits[name].to_numpy() for name in ("days", "is_page", "pooled"))
    before = _unpack(visits["evidence"], _PAGE_FORMAT, len(rates.RATES))
    # Round now, so that the next visit subtracts from the host exactly what this visit adds.
    after = rates.observe(_with_past(before, visits["past"]), days, changed)
    after = after.astype(_PAGE_FORMAT).astype(np.float64)
    # A feed changes whenever any page does, so it says nothing of the typical page.
    own = rates.about_host(after) * is_page[:, None]
    of_hosts = _unpack(hosts["evidence"], _HOST_FORMAT, rates.HOST_KINDS)
    np.add.at(of_hosts, host_of, own - rates.about_host(before) * pooled[:, None])
    of_hosts -= of_hosts.max(axis=1, keepdims=True)
    return after, of_hosts, (of_hosts[host_of] - own) * is_page[:, None]


def _with_past(evidence: Floats, past: pa.ChunkedArray) -> Floats:
    """Add each page's earlier visits of this batch, in order."""
    visits, pages = pc.list_flatten(past), pc.list_parent_indices(past).to_numpy()
    days, changed = (pc.struct_field(visits, name).to_numpy() for name in ("days", "changed"))
    turns, evidence = np.arange(len(pages)) - np.searchsorted(pages, pages), evidence.copy()
    for turn in np.unique(turns):
        now = turns == turn
        evidence[pages[now]] = rates.observe(evidence[pages[now]], days[now], changed[now])
    return evidence


def _burst(before: Floats, days: Floats, changed: Flags) -> Floats:
    """Recent changes, with older ones counting less. A new one came since the last visit."""
    fading = (days / _BURST_DAYS).clip(min=1e-12)
    # Changes minutes apart count as a day's, or a watched page would seem to burst for weeks.
    added = changed * np.minimum(days, 1) * -np.expm1(-fading) / fading
    return np.asarray(before * np.exp(-fading) + added)


def _unpack(column: pa.ChunkedArray, dtype: DTypeLike, width: int) -> Floats:
    blank = np.zeros(width, dtype).tobytes()
    flat = np.frombuffer(b"".join(column.fill_null(blank).to_pylist()), dtype=dtype)
    return flat.reshape(len(column), width).astype(np.float64)


def _pack(evidence: Floats, dtype: DTypeLike) -> pa.Array:
    return pa.array([row.tobytes() for row in evidence.astype(dtype)], pa.binary())
