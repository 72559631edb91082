"""The scopes of a run, which may be millions, and the single pages that it asks for."""

import copy
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nightcrawl.storage.scratch import Scratch
from nightcrawl.storage.tables.table import INT, REAL
from nightcrawl.tasks.frontier.seeds.scope import Scope, areas_around
from nightcrawl.tasks.frontier.seeds.start_urls import StartUrl, StartUrls
from nightcrawl.tasks.web.urls.normalize import identity

_PAGE = 0  # the policy number of a single page, which has no scope
_MOST_SENT = 20_000  # start URLs that are sent with each lease; more go through a file


class Scopes(Mapping[str, Scope]):
    """Scopes by seed. Immutable: an addition returns a copy with a further layer of start URLs."""

    def __init__(self, scopes: Iterable[Scope], pages: Sequence[str] = ()) -> None:
        self._policies: list[Scope | None] = [None]  # distinct options, as scopes with no seed
        self._reset_caches()
        by_key = {identity(url): url for url in pages}
        named = ((url, key, _PAGE) for key, url in by_key.items())
        self._layers = [StartUrls.of(chain(named, self._of(scopes)), self._policies, moved=False)]

    def __getitem__(self, seed: str) -> Scope:
        if seed not in self._scopes:
            rows = [(part, row) for part, row in self._rows("seed", seed) if self._at(part, row)]
            if not rows:
                raise KeyError(seed)
            moved_to = tuple(part.text("key", row) for part, row in rows[1:])
            policy = self._at(*rows[0])
            assert policy
            self._scopes[seed] = policy._replace(seed=seed, moved_to=moved_to)
        return self._scopes[seed]

    def __iter__(self) -> Iterator[str]:
        yield from self._seeds().to_pylist()

    def __len__(self) -> int:
        return len(self._seeds())

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("_policies", "_layers")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._reset_caches()

    @property
    def given(self) -> pa.Table:
        """The start URLs that the run was given."""
        return _public(self._layers[0])

    @property
    def table(self) -> pa.Table:
        """Every start URL. See `StartUrls` for the columns."""
        return pa.concat_tables(map(_public, self._layers))

    @property
    def policies(self) -> pa.Table:
        """The weight of each policy, which is null for a single page."""
        weights = pa.array([policy and policy.weight for policy in self._policies], REAL)
        return pa.table({"policy": pa.array(range(len(weights)), INT), "weight": weights})

    @property
    def weights(self) -> pa.Table:
        """The key and weight of each start URL."""
        start_urls = self.table
        weights = self.policies["weight"].take(start_urls["policy"])
        return pa.table({"key": start_urls["key"], "weight": weights})

    @property
    def renders(self) -> bool:
        return any(policy and policy.render != "never" for policy in self._policies)

    def owner(self, key: str) -> tuple[str, int] | None:
        """For a start URL: its seed or page, and its policy number. The latest added wins."""
        for layer in reversed(self._layers):
            for row in reversed(layer.find("key", key)):
                if layer.text("key", row) == key:
                    return layer.text("seed", row), int(layer.numbers("policy")[row])
        return None

    def around(self, key: str, domain: str) -> list[Scope]:
        """The scopes that cover a key, earliest first, without repeats of the same options."""
        if self.domain_digest(domain) is None:
            return []
        found = sorted(one for area in areas_around(key, domain) for one in self._in_area(area))
        return [scope for _, _, seed in found if (scope := self[seed]).covers(key, domain)]

    def domain_digest(self, domain: str) -> int | None:
        """A digest of the scopes on a domain, if there are any. due.sql works out the same."""
        if domain not in self._digests:
            digests = [
                layer.numbers("scope_digest")[np.asarray(rows)]
                for layer in self._layers
                if (rows := layer.find("domain", domain))
            ]
            self._digests[domain] = _xor(np.concatenate(digests)) if digests else None
        return self._digests[domain]

    def cross_domain_digest(self) -> int:
        """A digest of the given start URLs whose scope can reach any domain."""
        roams = np.array([not p or p.kind == "any" or p.requisites for p in self._policies])
        given = self._layers[0]
        return _xor(given.numbers("scope_digest")[roams[given.numbers("policy")]])

    def count_given(self, domain: str) -> int:
        """How many of the start URLs that the run was given are on a domain."""
        return len(self._layers[0].find("domain", domain))

    def was_given(self, domain: str, origins: Iterable[str]) -> bool:
        """Whether a start URL that the run was given is at one of these origins."""
        given = self._layers[0]
        rows = np.asarray(given.find("domain", domain), np.uint32)
        roots = [f"{origin}/" for origin in origins]
        for first in range(0, len(rows), _MOST_SENT):
            keys = given.rows["key"].take(rows[first : first + _MOST_SENT])
            if any(pc.any(pc.starts_with(keys, root)).as_py() for root in roots):
                return True
        return False

    def first_of_kind(self, kind: str) -> str | None:
        numbers = [n for n, policy in enumerate(self._policies) if policy and policy.kind == kind]
        rows = np.flatnonzero(np.isin(self._layers[0].numbers("policy"), numbers))
        return self._layers[0].text("seed", int(rows[0])) if len(rows) else None

    def policy_of(self, seed: str) -> int:
        layer, row = next(self._rows("seed", seed))
        return int(layer.numbers("policy")[row])

    def has_start(self, seed: str, key: str) -> bool:
        return any(layer.text("key", row) == key for layer, row in self._rows("seed", seed))

    def with_scopes(self, scopes: Iterable[Scope]) -> Self:
        """A copy with more scopes. Their seeds must be new, and their `moved_to` is ignored."""
        after = copy.copy(self)
        after._policies = list(self._policies)
        return after._with(StartUrls.of(after._of(scopes), after._policies, moved=False))

    def with_moves(self, moves: Iterable[StartUrl]) -> Self:
        """A copy with more redirect targets of seeds or pages. The targets must be new."""
        return self._with(StartUrls.of(moves, self._policies, moved=True))

    def shared(self, new_file: Iterator[Scratch]) -> Self:
        """A copy with its large layers in files, so that it is quick to send to a worker."""
        after = copy.copy(self)
        after._layers = [
            layer.shared(next(new_file)) if len(layer) > _MOST_SENT and not layer.file else layer
            for layer in self._layers
        ]
        return after

    def _with(self, new: StartUrls) -> Self:
        if not new:
            return self
        after, layers = copy.copy(self), list(self._layers)
        # Layers of about one size are joined, so there are few, and no row is copied often.
        while len(layers) > 1 and len(layers[-1]) <= 2 * len(new):
            new = layers.pop().joined(new)
        after._layers = [*layers, new]
        return after

    def _of(self, scopes: Iterable[Scope]) -> Iterator[StartUrl]:
        numbers = {_options(policy): n for n, policy in enumerate(self._policies) if policy}
        for scope in scopes:
            if (number := numbers.get(options := _options(scope))) is None:
                number = numbers[options] = len(self._policies)
                self._policies.append(scope._replace(seed="", moved_to=()))
            yield scope.seed, identity(scope.seed), number

    def _in_area(self, area: str) -> list[tuple[int, int, str]]:
        """For each set of options in an area: its first start URL's layer, row and seed."""
        if area in self._areas:
            return self._areas[area]
        firsts: dict[str, tuple[int, int, str]] = {}
        for place, layer in enumerate(self._layers):
            if rows := layer.find("area", area):
                policies = layer.numbers("policy")[np.asarray(rows)]
                for n in sorted(np.unique(policies, return_index=True)[1]):
                    first = place, rows[n], layer.text("seed", rows[n])
                    if policy := self._policies[policies[n]]:
                        firsts.setdefault(policy.options_text, first)
        return self._areas.setdefault(area, list(firsts.values())) if firsts else []

    def _rows(self, column: str, value: str) -> Iterator[tuple[StartUrls, int]]:
        for layer in self._layers:
            yield from (
                (layer, r) for r in layer.find(column, value) if layer.text(column, r) == value
            )

    def _at(self, layer: StartUrls, row: int) -> Scope | None:
        return self._policies[int(layer.numbers("policy")[row])]

    def _seeds(self) -> pa.ChunkedArray:
        own = self.table.filter((pc.field("policy") != _PAGE) & ~pc.field("moved"))
        return pc.coalesce(own["seed"], own["key"])

    def _reset_caches(self) -> None:
        self._scopes: dict[str, Scope] = {}
        self._digests: dict[str, int | None] = {}
        self._areas: dict[str, list[tuple[int, int, str]]] = {}


def _options(scope: Scope) -> tuple[object, ...]:
    return scope[1:-2], id(scope.site)


def _public(layer: StartUrls) -> pa.Table:
    return layer.rows.select(["key", "seed", "domain", "area", "policy", "moved", "scope_digest"])


def _xor(digests: Any) -> int:
    return int(np.bitwise_xor.reduce(digests))
