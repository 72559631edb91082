"""The fingerprint that decides whether a page's text has changed."""

import hashlib
import re
import unicodedata
from collections.abc import Sequence


def text_digest(text: str, ignore: Sequence[str]) -> str:
    """Return 32 hex digits, blind to Unicode form, white space and matches of `ignore`.

    Patterns see the text with its line breaks, and `^` and `$` match at each line.
    """
    text = unicodedata.normalize("NFC", text)
    for pattern in ignore:
        text = re.sub(pattern, "", text, flags=re.MULTILINE)
    collapsed = " ".join(text.split())
    return hashlib.sha256(collapsed.encode(errors="surrogatepass")).hexdigest()[:32]
