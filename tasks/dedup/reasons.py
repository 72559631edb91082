"""What each value of `pages.excluded` means, and what would bring such a page back."""

_NO_CONTENT = "`nightcrawl show --raw URL` has its capture"
REASONS = {
    "gone": ("is gone", "`pages` keeps its last text"),
    "follow_only": ("is named by its site's follow_only", "change that setting to keep it"),
    "noindex": (
        "says noindex",
        "it returns when the site lifts that, or with own_site = true if you run the site",
    ),
    "empty": ("has no text", "set its site's `selector` if it has some"),
    "needs_javascript": (
        "is an empty shell that needs JavaScript",
        'set render = "auto", unless its rendering failed',
    ),
    "soft_404": ("says that the page was not found, though its status is 200", _NO_CONTENT),
    "challenge": ("is a challenge to bots", _NO_CONTENT),
    "login": ("is a login form", "give its site a `login` or `cookies`"),
    "unreadable": ("could not be parsed", _NO_CONTENT),
    "duplicate": ("is a duplicate", "`prefer` chooses the copy, and deduplicate = false keeps all"),
    "view": (
        "is a list, a form or a part of a page, and says only what other pages do",
        "make it a seed, or set deduplicate = false",
    ),
}


def explain(reason: str) -> str:
    """Return a phrase that can follow "it" or "each"."""
    return "; ".join(REASONS[reason])
