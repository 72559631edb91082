"""Detect a text's language with CLD2, which loads in milliseconds and needs no model file."""

import re
import unicodedata

import pycld2

# Characters from each of three places, since a page may open in another language.
_SAMPLE = 400
_MODERN_CODES = {"iw": "he", "jw": "jv"}
_TAG = re.compile(r"\s*([A-Za-z]{2,3})(?:[-_]|\s*$)")
# CLD2 refuses control characters and non-characters.
_REFUSED = re.compile(r"[\x00-\x1f\x7f-\x9f\ufdd0-\ufdef\ufffe\uffff\U0001f000-\U0001ffff]")


def detect_language(text: str, declared: str | None = None) -> str | None:
    """Return an ISO 639 code. The `declared` language is a last resort: templates get it wrong."""
    text = unicodedata.normalize("NFC", text)
    if len(text) > 3 * _SAMPLE:
        text = " ".join(text[len(text) * third // 3 :][:_SAMPLE] for third in range(3))
    try:
        reliable, _, languages = pycld2.detect(_REFUSED.sub(" ", text), isPlainText=True)
    except pycld2.error:
        reliable = False
    code: str = languages[0][1].partition("-")[0] if reliable else "un"
    if code not in ("un", "xx"):
        return _MODERN_CODES.get(code, code)
    tag = _TAG.match(declared or "")
    return tag[1].lower() if tag and text else None
