"""The stores of earlier releases, which recorded no exclusions, can show their first night."""

import pytest

import nightcrawl
from tests.release.harness import ORIGINS, run
from tests.release.test_store import folder, release  # noqa: F401

# ruff: noqa: F811


@pytest.mark.parametrize("is_upgraded", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_the_first_night(folder, release, is_upgraded):
    if is_upgraded:
        run(folder, "reprocess")
    with nightcrawl.connect(folder / "crawl") as con:
        [(first,)] = con.sql("SELECT min(run_id) FROM runs").fetchall()
        news = "SELECT arg_min(text, fetched_at) FROM versions WHERE url LIKE '%/news'"
        expected = con.sql(news).fetchall()
        assert bool(len(con.table("stored.exclusions"))) == is_upgraded
    with nightcrawl.connect(folder / "crawl", at=first) as con:
        pages = con.sql("SELECT url, excluded FROM pages").fetchall()
        assert con.sql("SELECT text FROM documents WHERE url LIKE '%/news'").fetchall() == expected
    assert {url.removeprefix(ORIGINS[release]): why for url, why in pages} == {
        "/": None, "/news": None, "/tides": None, "/tides-copy": "duplicate",
    }  # fmt: skip
