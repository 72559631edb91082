"""URLs as a browser reads them (WHATWG, through ada), and the one identity of a page.

`resolve` gives the URL to request. `identity` gives the key that tells pages apart, and is
never requested: a server may care about the order of a query. All but `resolve` and
`from_location` take what `resolve` returned.
"""

import codecs
import re
import string
from functools import cache, lru_cache
from typing import Any
from urllib.parse import quote, quote_from_bytes

import webencodings
from ada_url import join_url

HOST_PATTERN = r"//(?P<host>\[[^/]*\]|[^/:]*)"  # for Arrow; it finds what `host_of` gives

_TRACKING = re.compile(
    r"(?:utm_\w+|mtm_\w+|pk_(?:campaign|kwd|keyword|medium|source)|hsa_\w+"
    r"|gclid|gclsrc|gad_source|gad_campaignid|gbraid|wbraid|dclid|srsltid|_ga|_gl"
    r"|fbclid|igshid|msclkid|twclid|ttclid|yclid|ysclid|li_fat_id|napm"
    r"|mc_cid|mc_eid|mkt_tok|_hsenc|_hsmi|__hstc|__hssc|__hsfp|vero_id|s_kwcid"
    r"|phpsessid|jsessionid|aspsessionid[a-z]*|cftoken|cfid|oscsid|zenid)(?:=|$)"
    # These also name stories and talks, so they are dropped only if the value is a token.
    r"|(?:sid|sessid|sessionid|session_id)=(?:[0-9a-f]{32}|(?=\d*[a-z])[0-9a-z]{26})$",
    re.IGNORECASE,
)
_PATH_SESSION = re.compile(r";(?:jsessionid|phpsessid)=[^/;]*", re.IGNORECASE)
_UNRESERVED = frozenset(string.ascii_letters + string.digits + "-._~")
_ESCAPABLE = re.compile(r"%[0-9A-Fa-f]{2}|[^\w\-.~!$&()*+,;=:@/?]", re.ASCII)
_NORMAL = re.compile(r"[\w\-.~!$&()*+,=:@/]*+", re.ASCII)  # no escape, parameter or query

# A path from the root that the standard leaves as it is: no dot segment, nothing to escape.
_PLAIN_PATH = re.compile(
    r"(?:/(?![./]|%2[eE])[\w\-.~!$&()*+,;=:@%]*+)++(?:\?[\w\-.~!$&()*+,;=:@%/?]*+)?", re.ASCII
)
_PLAIN_URL = re.compile(rf"(https?://[\w.:-]++)({_PLAIN_PATH.pattern})", re.ASCII)
_RELATIVE_PATH = re.compile(r"[\w./%-][^:]*")
_ROUTE = re.compile(r"!?/.+")
_LONGEST_CACHED = 2048
_AFTER_SCHEME = len("https://")
_NON_ASCII = re.compile(r"[^\x00-\x7f]+")
_SURROGATE = re.compile("[\ud800-\udfff]")
_SAFE_IN_QUERY = "".join(set(string.punctuation) - set("\"#'<>"))
# Browsers mean a superset of what Python calls by these names.
_SUPERSETS = {"euc_kr": "cp949", "shift_jis": "cp932", "gb2312": "gbk"}


def resolve(href: str, base: str | None = None, *, encoding: str = "utf-8") -> str | None:
    """The absolute http(s) URL that a link names, without fragment or userinfo, or None.

    >>> resolve("../b?q=가#top", "http://Example.com/a/x", encoding="euc-kr")
    'http://example.com/b?q=%B0%A1'
    """
    if not href.isascii():
        href = _encode_query(_SURROGATE.sub("\ufffd", href), encoding)
    if len(href) > _LONGEST_CACHED:
        return _parse(href, base)
    # The cache is keyed by as little of the base as matters, so that a site's pages share it.
    if href.startswith(("https://", "http://")):
        return _parse_absolute(href)
    if base is None or (parts := _split_base(base)) is None:
        return _parse(href, base)
    page, origin, folder = parts
    if _PLAIN_PATH.fullmatch(href):
        return origin + href
    if href.startswith("#"):
        return page
    if _RELATIVE_PATH.fullmatch(href):
        return _parse_cached(href, folder)
    return _parse(href, page)


def resolve_route(href: str) -> str | None:
    """An absolute URL, with its fragment if that names a page, as `#/guide` and `#!/guide` do."""
    url, route = resolve(href), _ROUTE.fullmatch(href.partition("#")[2])
    return f"{url}#{quote(route[0], string.punctuation)}" if url and route else url


def from_location(raw: bytes, base: str) -> str | None:
    """Where a Location header points. Its encoding is unknown, so bytes are escaped as sent."""
    target = _NON_ASCII.sub(
        lambda run: quote_from_bytes(run[0].encode("latin-1")), raw.strip().decode("latin-1")
    )
    return resolve(target, base) if target else None


def identity(url: str) -> str:
    """The normal form: escapes normalised, no tracking or session parameters, query sorted.

    >>> identity("http://example.com/%7eme;jsessionid=9?b=2&utm_source=x&a=1")
    'http://example.com/~me?a=1&b=2'
    """
    if _NORMAL.fullmatch(url):
        return url
    return _normalise(url) if len(url) > _LONGEST_CACHED else _normalise_cached(url)


def normalise_escapes(text: str) -> str:
    """One spelling for each character of an ASCII path or query (RFC 3986 6.2.2)."""
    return _ESCAPABLE.sub(_respell, text)


def origin_of(url: str) -> str:
    """`scheme://host[:port]`."""
    end = url.find("/", _AFTER_SCHEME)
    return url if end < 0 else url[:end]


def host_of(url: str) -> str:
    """The host without its port. An IPv6 literal keeps its brackets."""
    return _host_and_port(origin_of(url))[0]


def port_of(url: str) -> int:
    return _host_and_port(origin_of(url))[1]


@lru_cache(maxsize=16384)
def domain_of(host: str) -> str:
    """The registrable domain, or the host itself for an IP literal or a single label."""
    name = host.removesuffix(".")
    if name.startswith("[") or "." not in name or name.rpartition(".")[2].isdigit():
        return name
    return _public_suffixes().privatesuffix(name) or name


def is_public_suffix(name: str) -> bool:
    """Whether anybody may register a name under it, as under "com" or "github.io"."""
    return bool(_public_suffixes().publicsuffix(name, accept_unknown=False) == name)


def is_same_site(url: str, other: str) -> bool:
    return domain_of(host_of(url)) == domain_of(host_of(other))


def _parse(href: str, base: str | None) -> str | None:
    # With no base, only an absolute URL parses against one that has no path to be relative to.
    try:
        url = join_url("about:blank" if base is None else base, href).partition("#")[0]
    except ValueError:
        return None
    if not url.startswith(("https://", "http://")):
        return None
    if "@" in url:
        scheme, _, authority, rest = url.split("/", 3)
        return f"{scheme}//{authority.rpartition('@')[2]}/{rest}"
    return url


@lru_cache(maxsize=32768)
def _parse_absolute(href: str) -> str | None:
    """Most links have a plain path, and then only the origin needs parsing, once for them all."""
    if (plain := _PLAIN_URL.fullmatch(href)) is None:
        return _parse(href, None)
    root = _parse_cached(plain[1], None)
    return root and root[:-1] + plain[2]


@lru_cache(maxsize=512)
def _split_base(base: str) -> tuple[str, str, str] | None:
    page = _parse(base, None)
    if page is None:
        return None
    return page, origin_of(page), page.partition("?")[0].rpartition("/")[0] + "/"


def _encode_query(href: str, encoding: str) -> str:
    path, mark, query = href.partition("#")[0].partition("?")
    if not mark or (codec := _query_codec(encoding)) is None:
        return href

    def escape(character: str) -> str:
        try:
            return quote_from_bytes(character.encode(codec), _SAFE_IN_QUERY)
        except UnicodeEncodeError:
            return f"%26%23{ord(character)}%3B"

    return f"{path}?" + _NON_ASCII.sub(lambda run: "".join(map(escape, run[0])), query)


@lru_cache(maxsize=64)
def _query_codec(encoding: str) -> str | None:
    """The codec for a WHATWG label or a Python name. None stands for UTF-8, as ada writes it."""
    labelled = webencodings.lookup(encoding)
    try:
        name = codecs.lookup(labelled.codec_info.name if labelled else encoding).name
    except LookupError:
        return None
    return None if name.startswith("utf") else _SUPERSETS.get(name, name)


def _normalise(url: str) -> str:
    origin = origin_of(url)
    path, _, query = normalise_escapes(url[len(origin) :]).partition("?")
    kept = [pair for pair in query.split("&") if pair and not _TRACKING.match(pair)]
    # By name only: the order of a repeated parameter's values can matter.
    kept.sort(key=lambda pair: pair.partition("=")[0])
    return origin + _PATH_SESSION.sub("", path) + ("?" + "&".join(kept) if kept else "")


def _respell(match: re.Match[str]) -> str:
    if len(match[0]) == 1:
        return f"%{ord(match[0]):02X}"
    character = chr(int(match[0][1:], 16))
    return character if character in _UNRESERVED else match[0].upper()


@lru_cache(maxsize=16384)
def _host_and_port(origin: str) -> tuple[str, int]:
    scheme, _, authority = origin.partition("://")
    host, colon, port = authority.rpartition(":")
    if colon and port.isdigit():
        return host, int(port)
    return authority, 443 if scheme == "https" else 80


@cache
def _public_suffixes() -> Any:
    from publicsuffixlist import PublicSuffixList  # reads 10,000 rules

    return PublicSuffixList()


_parse_cached = lru_cache(maxsize=32768)(_parse)
_normalise_cached = lru_cache(maxsize=16384)(_normalise)
