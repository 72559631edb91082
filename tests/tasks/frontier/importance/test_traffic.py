import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from nightcrawl.storage.errors import InputError
from nightcrawl.tasks.frontier.importance.traffic import read_traffic

HOME, NEWS = "https://a.example/", "https://a.example/뉴스"
VISITS = {HOME: 1200, "https://a.example/%EB%89%B4%EC%8A%A4": 3}
FILES = {
    "plain": f"url,visits\n{HOME},1200\n{NEWS},3\n",
    "report": f'# Pages, by day\r\n\r\nURL;Visits\r\n{HOME};"1,200"\r\n;\r\n{NEWS};3',
    "tabs": f'title\tvisits\turl\n"two\nlines"\t1200\t{HOME}\nx\t3\t{NEWS}\n',
    "spaces": f'url, visits\n"{HOME}" , "1,200"\n{NEWS}, 3\n',
    "stray quote": f'title,url,visits\n"a,{HOME},1200\nb,{NEWS},3\n',
}


@pytest.mark.parametrize("form", FILES)
@pytest.mark.parametrize("codec", ["utf-8-sig", "utf-16", "cp949"])
def test_every_form_gives_the_same_visits(form, codec, tmp_path):
    (tmp_path / "traffic").write_bytes(FILES[form].encode(codec))
    assert read_traffic(tmp_path / "traffic") == VISITS


def test_parquet_is_read(tmp_path):
    pq.write_table(pa.table({"url": [HOME, NEWS], "visits": [1200, 3]}), tmp_path / "traffic")
    assert read_traffic(tmp_path / "traffic") == VISITS


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"page,views\n", "needs a header with the columns url and visits"),
        (b"url,visits\n\n/about,1\n", "row 3: '/about' is not a whole"),
        (b"url,visits\nhttps://a.example/,1.200\n", "row 2: write visits as a whole number"),
        (b"url;visits\nhttps://a.example/;12,5\n", "row 2: write visits as a whole number"),
        (b"PK\x03\x04\x14\x00", "save it as CSV or Parquet"),
    ],
)
def test_a_mistake_is_named(data, message, tmp_path):
    (tmp_path / "traffic").write_bytes(data)
    with pytest.raises(InputError, match=message):
        read_traffic(tmp_path / "traffic")


@pytest.mark.parametrize(
    ("delimiter", "written", "meant"),
    [
        (";", ["12.000", "850", "1.234.567"], [12_000, 850, 1_234_567]),
        (";", ["12.000,00", "850,00"], [12_000, 850]),
        ("\t", ["12 000", "12\u202f000", "12'000", "1,20,000"], [12_000] * 3 + [120_000]),
        (",", ["12.000", "850"], [12_000, 850]),
        (",", ["12.000", "850.000"], [12, 850]),
        (";", ["12.000", "1234.000"], [12, 1234]),
        (",", ["12,000.0", "1e3"], [12_000, 1000]),
    ],
)
def test_thousands_are_told_from_decimals(delimiter, written, meant, tmp_path):
    rows = [f'{HOME}{n}{delimiter}"{count}"' for n, count in enumerate(written)]
    (tmp_path / "traffic").write_text("\n".join([f"url{delimiter}visits", *rows]), "utf-8-sig")
    assert list(read_traffic(tmp_path / "traffic").values()) == meant
