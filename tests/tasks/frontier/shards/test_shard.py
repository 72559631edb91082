"""Which shard, and which lease, a domain belongs to."""

from collections import Counter

import pytest

from nightcrawl.flows.settings.validation import validate
from nightcrawl.storage.errors import InputError
from nightcrawl.tasks.frontier.allocation import Allocation
from nightcrawl.tasks.frontier.pop import partition
from nightcrawl.tasks.frontier.ready_hosts import HostWork
from nightcrawl.tasks.frontier.shards.shard import place_of

DOMAINS = [f"site{n}.example" for n in range(2000)]


def allocate(host, *domains):
    return Allocation(HostWork(host, frozenset(domains or [host]), 1, 0, 0, 0), {}, None)


def leases(allocations, count):
    groups = partition(allocations, count)
    return {allocate.work.host: n for n, group in enumerate(groups) for allocate in group}


def test_shares_are_even_and_a_new_shard_takes_only_its_own():
    before, after = ({domain: place_of(domain, n) for domain in DOMAINS} for n in (4, 5))
    assert all(340 < share < 460 for share in Counter(after.values()).values())
    assert {after[domain] for domain in DOMAINS if after[domain] != before[domain]} == {4}


def test_the_hash_is_fixed_because_shards_of_any_version_must_agree():
    assert [place_of(domain, 10) for domain in DOMAINS[:8]] == [2, 9, 1, 9, 6, 7, 2, 5]


def test_one_lease_more_moves_few_hosts_whatever_their_order():
    allocations = [allocate(domain) for domain in DOMAINS]
    before, after = leases(allocations, 8), leases(allocations[::-1], 9)
    assert sum(before[host] != after[host] for host in DOMAINS) < len(DOMAINS) * 0.16  # best: 1/9


@pytest.mark.parametrize(("hosts", "count", "most"), [(2, 2, 1), (4, 8, 1), (60, 2, 30), (9, 3, 3)])
def test_leases_are_of_like_size(hosts, count, most):
    for start in range(0, 600, 60):
        placed = leases([allocate(domain) for domain in DOMAINS[start : start + hosts]], count)
        assert len(placed) == hosts
        assert max(Counter(placed.values()).values()) <= most


def test_hosts_that_share_a_domain_share_a_lease():
    joined = [
        allocate("x.a", "a"),
        allocate("b"),
        allocate("y.a", "a"),
        allocate("c", "c", "a", "b"),
    ]
    placed = leases([*joined, allocate("d"), allocate("e")], 3)
    assert len({placed[one.work.host] for one in joined}) == 1
    assert len(set(placed.values())) == 3


@pytest.mark.parametrize(
    ("given", "advice"),
    [
        ({"shard": "0/3"}, "I from 1 to N"),
        ({"shard": "4/3"}, "I from 1 to N"),
        ({"shard": "2"}, "such as 2/3"),
        ({"shard": "2/3"}, "--shard-batches"),
        ({"shard": "2/3", "shard_mode": "wall"}, "firewall"),
    ],
)
def test_mistaken_settings_are_explained(given, advice):
    with pytest.raises(InputError, match=advice):
        validate({"the command": given})
