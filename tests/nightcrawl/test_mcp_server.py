"""`nightcrawl mcp`, started and used by the SDK's client."""

import asyncio
import json
from importlib.util import find_spec

import pytest

from tests.corpus import url
from tests.crawler import COMMAND
from tests.dated import Dated, day
from tests.outside import need

pytestmark = pytest.mark.slow
LONG = "".join(f"Line {n} of the ledger.\n" for n in range(3000))


def test_an_agent_searches_reads_and_asks_in_bounded_parts(tmp_path):
    need(find_spec("mcp"), "the extra [mcp]")
    import mcp

    with Dated(tmp_path) as dated:
        dated.see(0, {f"{n:02}": ("T" * 5000, "An otter.") for n in range(40)} | {"long": LONG})
        dated.see(1, {"fee": "The fee is ten pounds."})
        dated.see(2, {"fee": "The fee is twelve pounds.", "long": LONG.replace("ledger", "book")})
        dated.copies("01", "00")
        before = dated.store.manifest()
        program, *args = map(str, [*COMMAND, "mcp", "--store", tmp_path])
        asyncio.run(_talk(mcp.Client(mcp.StdioServerParameters(command=program, args=args))))
        assert dated.store.manifest() == before


async def _talk(client):
    async def ask(tool, **given):
        reply = await client.call_tool(tool, given)
        assert not reply.is_error, reply.content
        assert len(reply.content[0].text) < 30_000
        assert json.loads(reply.content[0].text) == reply.structured_content
        return reply.structured_content

    async def whole(tool, field, **given):
        parts = [await ask(tool, **given)]
        while offset := parts[-1]["next_offset"]:
            parts.append(await ask(tool, offset=offset, **given))
        assert len(parts) > 1
        return [item for part in parts for item in part[field]]

    async with client:
        tools = (await client.list_tools()).tools
        assert {tool.name for tool in tools} == {"search", "read", "changes", "why"}
        assert all(tool.annotations.read_only_hint for tool in tools)

        hits = await whole("search", "results", query="otter", limit=10**6, site="")
        assert sorted(hit["url"] for hit in hits) == [url(f"{n:02}") for n in range(40) if n != 1]

        assert "twelve" in (await ask("read", url=url("fee")))["markdown"]
        assert "ten" in (await ask("read", url=url("fee"), at=str(day(1))))["markdown"]
        assert "".join(await whole("read", "markdown", url=url("long"), at=str(day(0)))) == LONG

        assert len(await whole("changes", "changes", limit=25)) == 44
        fee, long = (await ask("changes", since=str(day(2))))["changes"]
        assert (fee["url"], fee["words"]) == (url("fee"), "The fee is [-ten-]{+twelve+} pounds.")
        assert long["words"].endswith("…")

        why = await ask("why", url=url("01"))
        assert (why["is_document"], why["reason"]) == (False, "duplicate")

        for tool, given, said in (
            ("read", {"url": url("none")}, "no copy of"),
            ("changes", {"since": "lately"}, "is not a date"),
            ("search", {"query": "otter", "offset": -1}, "offset"),
        ):
            refusal = await client.call_tool(tool, given)
            assert refusal.is_error and said in refusal.content[0].text
