"""Decode a body as a browser would, but ignore a declared charset that does not fit the bytes."""

import codecs
import re
from collections.abc import Iterator

import webencodings

_BOMS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
# Labels that mean a larger charset on the web than in Python, or that browsers refuse.
_CODECS = {
    "gbk": "gb18030",
    "euc-jp": "euc_jis_2004",
    "iso-2022-jp": "iso2022_jp_ext",
    "x-user-defined": "cp1252",
    "iso-2022-kr": "iso2022_kr",
    "csiso2022kr": "iso2022_kr",
    "hz-gb-2312": "hz",
    "cp949": "cp949",
    "cp874": "cp874",
}
_SEVEN_BIT = {"iso2022_jp_ext", "iso2022_kr", "hz"}
_EAST_ASIAN = {"gb18030", "big5hkscs", "cp932", "cp949", "euc_jis_2004"}
_LATIN = {"cp1250", "cp1252", "cp1254", "cp1257", "cp1258", "iso8859-2", "iso8859-4", "iso8859-13"}
# The legacy encodings that browsers detect. Each further candidate makes a wrong guess likelier.
_DETECTED = {
    *_EAST_ASIAN, *_LATIN, "cp866", "cp874", "cp1251", "cp1253", "cp1255", "cp1256", "koi8-u",
    "iso8859-5", "iso8859-6", "iso8859-7", "iso8859-8",
}  # fmt: skip

_HEADER_LABEL = re.compile(r"""charset\s*=\s*["']?\s*([\w.:-]+)""", re.IGNORECASE)
_DECLARATION = re.compile(
    rb"""<!--.*?(?:-->|\Z)"""
    rb"""|<(?:meta\s[^<>]{0,300}?charset|\?xml\s[^<>]{0,100}?encoding)\s*=\s*["']?\s*([\w.:-]+)""",
    re.IGNORECASE | re.DOTALL,
)
_DECLARATION_BYTES = 16_384  # The standard says 1,024; pages with a long head exceed it.
_NON_ASCII_STRETCH = re.compile(rb"[\x80-\xff](?:[\x00-\x7f]{0,40}+[\x80-\xff]){0,4096}+")
_MARK_NON_ASCII = bytes(128) + b"\1" * 128
_SAMPLE_BYTES = 8192


def decode(body: bytes, content_type: str | None, *, html: bool = True) -> tuple[str, str]:
    """Return the text and the name of the Python codec that read it. Never raises.

    The order is: a byte-order mark; bytes that can only be UTF-16 or UTF-8; the header's label;
    a `<meta>` or XML declaration, if `html`; a guess. Bytes that remain unreadable become U+FFFD.

    >>> decode("똠".encode("cp949"), "text/html; charset=EUC-KR")
    ('똠', 'cp949')
    """
    for bom, codec in _BOMS.items():
        if body.startswith(bom):
            return body[len(bom) :].decode(codec, "replace"), codec
    codec = _utf16(body) or ""
    if not codec and not body.isascii():
        try:
            text = body.decode()
        except UnicodeDecodeError:
            pass
        else:
            # A few East Asian characters can be valid UTF-8 by accident. Longer text cannot.
            if len(body) - len(text) > 3 or not _EAST_ASIAN & {*_labels(body, content_type, html)}:
                return text, "utf-8"
    codec = codec or _choose(body, list(_labels(body, content_type, html)))
    return body.decode(codec, "replace"), codec


def _choose(body: bytes, labels: list[str]) -> str:
    """The first declared codec that fits the bytes, or else a detected one."""
    if (ascii_only := body.isascii()) and (b"\x1b$B" in body or b"\x1b$@" in body):
        return "iso2022_jp_ext"
    # The label of an ASCII page still matters: it is the encoding of the query in its links.
    trusted = ascii_only or _EAST_ASIAN & {*labels[:1]}
    claims = [*labels, "utf-8"] if trusted else ["utf-8", *labels]
    codec = next((claim for claim in dict.fromkeys(claims) if _fits(body, claim)), None)
    if codec == "cp1252" and not ascii_only:
        # Servers say Latin-1 by default and any bytes fit it, so it needs a second opinion.
        other_script = b"\1" * 4 in body.translate(_MARK_NON_ASCII)  # rare in a Latin word
        guess = _guess(body) if other_script or {*labels} != {codec} else codec
        likelier = guess in labels or (other_script and guess not in _LATIN)
        if guess != codec and likelier and _fits(body, guess):
            return guess
    return codec or _guess(body)


def _labels(body: bytes, content_type: str | None, html: bool) -> Iterator[str]:
    """The codecs that the response claims, strongest claim first."""
    if (match := _HEADER_LABEL.search(content_type or "")) and (codec := _codec(match[1])):
        yield codec
    if html:
        for label in _DECLARATION.findall(body, 0, _DECLARATION_BYTES):
            # A declaration that could be read as ASCII is not in UTF-16.
            if (codec := _codec(label.decode())) and not codec.startswith("utf-16"):
                yield codec
                return


def _codec(label: str) -> str | None:
    encoding = webencodings.lookup(label)
    if known := _CODECS.get(label.lower()) or (encoding and _CODECS.get(encoding.name)):
        return known
    # "visual" is on the standard's list, yet as often a text direction as a name for Hebrew.
    if encoding is None or encoding.name == "replacement" or label.lower() == "visual":
        return None
    return str(encoding.codec_info.name)


def _utf16(body: bytes) -> str | None:
    """Markup and spaces in UTF-16 leave a zero in every other byte."""
    even, odd = body[0:512:2].count(0), body[1:512:2].count(0)
    if max(even, odd) > min(len(body), 512) / 8 + 4 * min(even, odd):
        return "utf-16-be" if even > odd else "utf-16-le"
    return None


def _fits(body: bytes, codec: str) -> bool:
    """Whether the bytes are in this codec, allowing for a cut-off end and a few stray bytes."""
    if codec in _SEVEN_BIT:
        return body.isascii()
    if codec.startswith("utf-16") and b"\0" not in body and (body.isascii() or b"</" in body):
        return False
    text = codecs.getincrementaldecoder(codec)("replace").decode(body)
    bad = text.count("\ufffd")
    if not bad:
        # A last byte that could begin a character is no proof of UTF-8: "café" in Latin-1.
        return codec != "utf-8" or body.isascii() or not text.isascii()
    good = len(text) - len(text.encode("ascii", "ignore")) - bad
    return good > bad if codec == "utf-8" else good >= 50 * bad


def _guess(body: bytes) -> str:
    """Detect the encoding from the words around non-ASCII bytes. Markup would dilute them."""
    import chardet  # slow to import, and few pages need it

    sample, end = bytearray(), 0
    for stretch in _NON_ASCII_STRETCH.finditer(body):
        start = max(stretch.start() - 16, end)
        end = stretch.end() + 16
        sample += body[start:end]
        if len(sample) > _SAMPLE_BYTES:
            break
    found = chardet.detect(sample, include_encodings=_DETECTED, compat_names=False)
    return codecs.lookup(found["encoding"] or "cp1252").name
