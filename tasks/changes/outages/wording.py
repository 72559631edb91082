"""An outage in a sentence, for the log, the summary, `status` and `why`."""

from collections.abc import Mapping
from typing import Any

_SYMPTOMS = {
    "same_page": "its pages all show one and the same page",
    "redirect": "its pages all redirect to one place",
    "not_found": "its pages all answer 404 or 410",
}


def describe(outage: Mapping[str, Any]) -> str:
    since, until = (f"{outage[name]:%Y-%m-%d %H:%M} UTC" for name in ("since", "until"))
    symptom = _SYMPTOMS.get(outage["reason"], f"its pages all fail with {outage['reason']}")
    return {
        "suspected": f"may be down since {since}; its pages stay as they were until a crawl has "
        "tried a few others",
        "collapsed": f"down since {since}: {symptom}; its last good pages are kept until {until} "
        "(outage_grace)",
        "expired": f"down since {since}, for longer than outage_grace: {symptom}, and that is now "
        "taken as real",
        "over": f"back from the outage that began {since}",
    }[outage["state"]]
