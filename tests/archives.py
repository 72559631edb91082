"""WARC files as other tools write them, made with warcio."""

import io
from datetime import UTC, datetime, timedelta

from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from tests.crawler import article

START = datetime(2021, 3, 1, 2, tzinfo=UTC)


def day(number, seconds=0):
    return START + timedelta(days=number, seconds=seconds)


class Warc:
    """`offsets` are those of the response and revisit records."""

    def __init__(self, path, version="1.0"):
        self.path, self.offsets = path, []
        self._data = io.BytesIO()
        self._writer = WARCWriter(self._data, gzip=path.suffix == ".gz", warc_version=version)
        self._write(self._writer.create_warcinfo_record(path.name, {"software": "a test"}))

    def page(self, url, at, name, *links, headers=None, **options):
        body = article(name, *links, **options).body
        return self.response(url, at, body, headers={"ETag": f'"{name}"'} | (headers or {}))

    def response(self, url, at, body="", status=200, headers=None, request=None, **fields):
        """Returns the record's WARC headers."""
        body = body.encode() if isinstance(body, str) else body
        record = self._writer.create_warc_record(
            url,
            "response",
            io.BytesIO(body),
            len(body),
            warc_headers_dict=_fields(at, fields),
            http_headers=_head(status, headers),
        )
        self.offsets.append(self._data.tell())
        self._write(record)
        if request:
            own = {"WARC-Concurrent-To": record.rec_headers["WARC-Record-ID"]}
            block, fields = io.BytesIO(request), _fields(at, {}) | own
            self._write(
                self._writer.create_warc_record(url, "request", block, warc_headers_dict=fields)
            )
        return record.rec_headers

    def revisit(self, url, at, original, headers=None):
        named = ("WARC-Payload-Digest", "WARC-Target-URI", "WARC-Date")
        record = self._writer.create_revisit_record(
            url,
            *(original[name] for name in named),
            http_headers=_head(200, headers),
            warc_headers_dict=_fields(at, {}),
        )
        self.offsets.append(self._data.tell())
        self._write(record)

    def _write(self, record):
        self._writer.write_record(record)
        self.path.write_bytes(self._data.getvalue())


def _fields(at, more):
    named = {f"WARC-{name.capitalize()}": value for name, value in more.items()}
    return {"WARC-Date": f"{at:%Y-%m-%dT%H:%M:%SZ}"} | named


def _head(status, headers):
    fields = {"Content-Type": "text/html; charset=utf-8"} | (headers or {})
    return StatusAndHeaders(f"{status} Status", list(fields.items()), protocol="HTTP/1.1")
