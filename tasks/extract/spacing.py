"""White space, which most of a page's words pass through several times."""


def collapse(text: str) -> str:
    """`text` with one space for each run of white space, and none at its ends."""
    text = text.strip()
    # Most text needs no more. No white space but the plain one is printable.
    return text if text.isprintable() and "  " not in text else " ".join(text.split())
