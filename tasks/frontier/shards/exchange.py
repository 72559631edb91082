"""URLs that belong to other shards: send them through shared mailboxes, or crawl them here."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from typing import Any

import pyarrow as pa

from nightcrawl.storage.backends import open_files
from nightcrawl.storage.mailbox import Mailbox
from nightcrawl.storage.sql import load, query
from nightcrawl.storage.tables.crawl import ADOPTED_SCOPES, FOUND, FRONTIER, HANDOVERS
from nightcrawl.storage.tables.table import INT, TEXT, TIME, Table
from nightcrawl.storage.writer import Writer
from nightcrawl.tasks.entry import VISITS, Found, Role, to_rows
from nightcrawl.tasks.frontier.merge import merge
from nightcrawl.tasks.frontier.rules import Rules
from nightcrawl.tasks.frontier.seeds.scope import Scope
from nightcrawl.tasks.frontier.shards.shard import Shard
from nightcrawl.tasks.web.urls.normalize import domain_of, host_of, identity

# Each URL travels with the scope that it was found under.
BATCH = Table(
    "batch of URLs",
    {"url": TEXT, "role": TEXT, "depth": INT, "hops": INT, "discovered_from": TEXT}
    | {"hinted_at": TIME, **ADOPTED_SCOPES.columns},
)
_URLS_A_ROUND = 20_000
_FOREIGN = """
    SELECT * REPLACE ('queued' AS state, NULL AS reason, NULL AS detail, NULL AS rules)
    FROM stored.frontier WHERE reason = 'other_shard' AND discovered_from NOTNULL LIMIT $most
"""

Row = dict[str, Any]


class Exchange:
    def __init__(self, writer: Writer, shard: Shard, place: str) -> None:
        self._writer, self._shard, self._files = writer, shard, open_files(place)
        self._sent_up_to = 0  # a commit's number

    def recall(self, rules: Rules) -> Rules:
        """The rules, with the scopes that earlier batches brought."""
        rows = self._writer.con.sql("FROM stored.adopted_scopes").to_arrow_table().to_pylist()
        return self._adopt(rules, rows)

    def send(self, rules: Rules) -> int:
        """Send each shard the URLs that it has not been sent yet. Returns how many."""
        writer, count, sent = self._writer, self._shard.count, 0
        if writer.manifest.number == self._sent_up_to:
            return 0
        sql = load(__file__, "unsent")
        scopes = {"start_urls": rules.scopes.table}
        while rows := query(writer.con, sql, scopes, shards=count, most=_URLS_A_ROUND).to_pylist():
            batches: dict[Shard, list[Row]] = defaultdict(list)
            for row in rows:
                batch = batches[self._shard.owner_of(row["domain"])]
                batch.append(row | _as_row(rules.scopes[row["seed"]]))
            batches.pop(self._shard, None)  # left from a time when there were other shards
            for owner, batch in batches.items():
                self._mailbox(owner).post(BATCH.rows(batch))
                sent += len(batch)
            writer.commit({HANDOVERS: HANDOVERS.rows(row | {"shards": count} for row in rows)})
        self._sent_up_to = writer.manifest.number
        return sent

    def receive(self, rules: Rules, now: datetime) -> tuple[Rules, int]:
        """Take in the batches that are waiting. Returns the rules they need, and their size."""
        mailbox = self._mailbox(self._shard)
        paths, received = mailbox.waiting(), 0
        while paths:
            taken: list[str] = []
            rows: list[Row] = []
            while paths and len(rows) < _URLS_A_ROUND:
                taken.append(paths.pop(0))
                rows += mailbox.read(taken[-1]).to_pylist()
            rules = self._commit(rules, rows, now)
            for path in taken:
                mailbox.remove(path)
            received += len(rows)
        return rules, received

    def _commit(self, before: Rules, rows: list[Row], now: datetime) -> Rules:
        rules = self._adopt(before, rows)
        # If a URL comes twice, the row with the lower depth comes last and wins.
        rows = sorted(rows, key=lambda row: row["depth"], reverse=True)
        found = {one.key: one for one in (_found(row, now) for row in rows)}
        merged = merge(self._writer, to_rows(FOUND, list(found.values())), VISITS.rows([]))
        named = filter(None, map(rules.scopes.get, {row["seed"] for row in rows}))
        news = (scope for scope in named if scope != before.scopes.get(scope.seed))
        self._writer.commit(
            {FRONTIER: merged.updated, ADOPTED_SCOPES: ADOPTED_SCOPES.rows(map(_as_row, news))},
            fresh={FRONTIER: merged.fresh},
        )
        return rules

    def _adopt(self, rules: Rules, rows: Iterable[Row]) -> Rules:
        """Add the rows' scopes, except for this store's own seeds that the run leaves out."""
        distinct = {(row["seed"], *row["moved_to"]): row for row in rows}.values()
        named = pa.table({"url": pa.array([row["seed"] for row in distinct], TEXT)})
        sql = "SELECT url FROM stored.seeds SEMI JOIN named USING (url)"
        own = set(query(self._writer.con, sql, {"named": named})["url"].to_pylist())
        return rules.adopting(
            _as_scope(row, rules)
            for row in distinct
            if row["seed"] in rules.scopes or row["seed"] not in own
        )

    def _mailbox(self, shard: Shard) -> Mailbox:
        return Mailbox(self._files, f"to-{shard.number}-of-{shard.count}", BATCH, name=".+")


def cross_over(writer: Writer) -> int:
    """Queue the links that belong to other shards, but not their seeds. Returns how many."""
    total = 0
    while (rows := query(writer.con, _FOREIGN, {}, most=_URLS_A_ROUND)).num_rows:
        writer.commit({FRONTIER: rows})
        total += rows.num_rows
    return total


def _found(row: Row, now: datetime) -> Found:
    """The URL is queued unchecked, since its lease applies this shard's own rules."""
    key, host = identity(row["url"]), host_of(row["url"])
    kept = {name: row[name] for name in ("seed", "depth", "hops", "discovered_from", "hinted_at")}
    return Found(
        key, row["url"], host, domain_of(host), Role(row["role"]), discovered_at=now, **kept
    )


def _as_row(scope: Scope) -> Row:
    return {name: getattr(scope, name) for name in ADOPTED_SCOPES.columns}


def _as_scope(row: Row, rules: Rules) -> Scope:
    return Scope(
        row["seed"],
        row["kind"],
        tuple(row["include"]),
        tuple(sorted({*row["exclude"], *rules.settings.exclude})),
        row["max_depth"],
        row["requisites"],
        row["render"] or "never",
        rules.settings.site_of(row["seed"]),
        tuple(row["moved_to"]),
    )
