"""Why a URL was not fetched, or its fetch failed. The values are public: users query them."""

from dataclasses import dataclass
from enum import StrEnum


class Reason(StrEnum):
    # The user's rules.
    OUT_OF_SCOPE = "out_of_scope"
    EXCLUDED = "excluded"
    NOT_INCLUDED = "not_included"
    BLOCKLIST = "blocklist"
    MAX_DEPTH = "max_depth"
    TOO_OLD = "too_old"
    BINARY = "binary"
    OTHER_SHARD = "other_shard"
    # The site's rules.
    ROBOTS = "robots"
    ROBOTS_UNREACHABLE = "robots_unreachable"
    AI_OPT_OUT = "ai_opt_out"
    NOINDEX = "noindex"
    NOFOLLOW = "nofollow"
    NOARCHIVE = "noarchive"
    # Guards and limits.
    PRIVATE_ADDRESS = "private_address"
    LOGOUT = "logout"
    ACTION = "action"
    BUTTON = "button"
    TRAP = "trap"
    JUNK = "junk"
    URL_TOO_LONG = "url_too_long"
    TOO_MANY_LINKS = "too_many_links"
    TOO_LARGE = "too_large"
    TOO_MANY_REDIRECTS = "too_many_redirects"
    # The network and the server.
    DNS = "dns"
    CONNECTION = "connection"
    TLS = "tls"
    PROXY = "proxy"
    TIMEOUT = "timeout"
    BAD_RESPONSE = "bad_response"
    NOT_FOUND = "not_found"
    CLIENT_ERROR = "client_error"
    RATE_LIMITED = "rate_limited"
    SERVER_ERROR = "server_error"
    LOGIN = "login"
    RENDER = "render"
    HOST_PARKED = "host_parked"
    INTERRUPTED = "interrupted"
    # Notes on a page that was rendered in full.
    FRAME = "frame"
    GUESS = "guess"


ACTIONS = frozenset({Reason.LOGOUT, Reason.ACTION, Reason.BUTTON})  # only with credentials


@dataclass(frozen=True, slots=True)
class Refusal:
    """A reason, and a sentence that names the exact rule or fault and any remedy."""

    reason: Reason
    detail: str

    def with_note(self, note: "Refusal | None") -> "Refusal":
        return Refusal(self.reason, f"{self.detail}; {note.detail}") if note else self
