import gzip
import io
import random
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nightcrawl import InputError
from nightcrawl.tasks.maintenance.importing.records import Damage, Record, read_records
from nightcrawl.tasks.maintenance.importing.sources import Sources, check
from tests.archives import Warc, day

LIMIT = 10**7


@pytest.fixture(scope="module", params=["a.warc.gz", "a.warc"])
def warc(request, tmp_path_factory):
    warc, chance = Warc(tmp_path_factory.mktemp("warc") / request.param), random.Random(1)
    for number in range(6):
        body = chance.randbytes(200_000) if number == 3 else f"Page {number}. " * 40
        warc.response(f"http://a.test/{number}", day(0), body)
    return warc


def read(data, limit=LIMIT):
    found = list(read_records(io.BytesIO(data), limit))
    responses = [one for one in found if isinstance(one, Record)]
    blocks = {
        one.headers.get("warc-target-uri"): one.block
        for one in responses
        if one.headers.get("warc-type") == "response"
    }
    return blocks, [one for one in found if isinstance(one, Damage)]


def test_records_have_their_offsets(warc):
    found = list(read_records(io.BytesIO(warc.path.read_bytes()), LIMIT))
    assert [record.offset for record in found] == [0, *warc.offsets]


@pytest.mark.parametrize("piece", [10**7, 1000])
def test_gzip_members_need_not_end_with_records(warc, piece):
    data = warc.path.read_bytes()
    plain = gzip.decompress(data) if warc.path.suffix == ".gz" else data
    members = (gzip.compress(plain[at : at + piece]) for at in range(0, len(plain), piece))
    assert read(b"".join(members) + bytes(100)) == read(data)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.integers(0, 5), st.floats(0, 0.999), st.sampled_from(["flip", "cut", "hole"]))
def test_damage_costs_only_its_own_record(warc, number, place, kind):
    data = warc.path.read_bytes()
    whole, _ = read(data)
    start, end = [*warc.offsets, len(data)][number : number + 2]
    at = start + 1 + int(place * (end - start - 5))
    broken = {
        "flip": data[:at] + bytes([data[at] ^ 0x55]) + data[at + 1 :],
        "cut": data[:at] + data[end:],
        "hole": data[:at] + bytes(min(50, end - at)) + data[min(at + 50, end) :],
    }[kind]
    blocks, damage = read(broken)
    own = f"http://a.test/{number}"
    assert {url: blocks.get(url) for url in whole if url != own} == {
        url: block for url, block in whole.items() if url != own
    }
    # No checksum covers the WARC headers of a file that is not compressed.
    is_in_head = warc.path.suffix == ".warc" and at < data.index(b"\r\n\r\n", start) + 4
    if blocks.get(own) != whole[own] and not is_in_head:
        assert own not in blocks
        assert damage[0].offset == start


def test_a_block_over_the_limit_is_passed_over(warc):
    blocks, damage = read(warc.path.read_bytes(), limit=100_000)
    assert [url for url, block in blocks.items() if block is None] == ["http://a.test/3"]
    assert (len(blocks), damage) == (6, [])


@pytest.mark.parametrize("harm", ["none", "flip", "no end"])
def test_a_wacz_is_read_through_damage(warc, tmp_path, harm):
    path = tmp_path / "a.wacz"
    with zipfile.ZipFile(path, "w") as zipped:
        zipped.write(warc.path, f"archive/{warc.path.name}")
        zipped.writestr("datapackage.json", "{}")
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= harm == "flip"
    path.write_bytes(data[:-60] if harm == "no end" else data)
    check(path)
    [found] = [list(records) for _, records in Sources([path]).read(LIMIT)]
    assert sum(isinstance(one, Record) for one in found) == 7 - (harm == "flip")
    assert any(isinstance(one, Damage) for one in found) == (harm != "none")


@pytest.mark.parametrize(
    "data", [b"<html>", gzip.compress(b"filedesc://a.arc"), None], ids=["html", "arc", "missing"]
)
def test_what_is_no_archive_is_refused_by_name(tmp_path, data):
    if data:
        (tmp_path / "a.warc").write_bytes(data)
    with pytest.raises(InputError, match=r"a\.warc (is not a WARC|cannot be read)"):
        check(tmp_path / "a.warc")
