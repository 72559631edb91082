"""Recognise a bot check by the marks of the services that make them. It is only counted."""

import re
from collections.abc import Callable

# In a page that does nothing but check, and never in one that merely has a captcha in a form.
BLOCKER_MARKUP = re.compile(rb"_cf_chl_opt|captcha-delivery\.com/c\.js|px-captcha|gokuProps")
_HEADERS = ("cf-mitigated", "x-amzn-waf-action", "x-vercel-mitigated")
_REFUSAL_HEADERS = ("accept-signature", "x-datadome")
_REFUSAL_MARKUP = re.compile(
    rb"cf[-_]chl|cf-browser-verification|cf-error-details|challenge-platform|cf-turnstile"
    rb"|g-recaptcha|h-captcha|edgesuite|_Incapsula_Resource|<title>Just a moment"
)
_REFUSALS = (401, 403, 405, 429, 503)
_SAMPLE = 2**17  # bytes


def is_bot_check(status: int | None, header: Callable[[str], str | None], body: bytes) -> bool:
    """One that answers 200 and has no such header is found later, by its text."""
    if any(map(header, _HEADERS)):
        return True
    if status not in _REFUSALS:
        return False
    has_markup = any(one.search(body, 0, _SAMPLE) for one in (BLOCKER_MARKUP, _REFUSAL_MARKUP))
    return has_markup or any(map(header, _REFUSAL_HEADERS))
