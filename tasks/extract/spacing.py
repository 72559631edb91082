"""Collapse white space quickly. Most of a page's text passes through here several times."""


def collapse(text: str) -> str:
    """`text` with one space for each run of white space, and none at its ends."""
    text = text.strip()
    # Fast path for most text: the plain space is the only printable white space character.
    return text if text.isprintable() and "  " not in text else " ".join(text.split())


def squeeze(text: str) -> str:
    """`text` without white space."""
    return "".join(text.replace(" ", "").split())  # Replacing first saves a string for each word.
