"""The dates of sitemaps and feeds: W3C or RFC 822, with a zone as people really write it."""

import re
from datetime import UTC, datetime, timedelta, timezone
from email.utils import parsedate_to_datetime

# Hours ahead of UTC. RFC 822 names only the zones of the United States. Ambiguous names: CST is
# read as American, IST as Indian and BST as British.
_NAMES = {
    -10: "HST", -9: "AKST", -8: "AKDT PST", -7: "MST PDT", -6: "CST MDT", -5: "CDT COT EST PET",
    -4: "AST EDT", -3.5: "NST", -3: "ADT ART BRT CLST UYT", -2.5: "NDT", 0: "GMT UTC WET",
    1: "BST CET MET MEZ WAT WEST", 2: "CAT CEST EET MEST MESZ SAST", 3: "EAT EEST IDT MSK TRT",
    3.5: "IRST", 4: "GST", 5: "PKT", 5.5: "IST", 5.75: "NPT", 7: "ICT WIB",
    8: "AWST HKT MYT PHT SGT WITA", 9: "JST KST WIT", 9.5: "ACST", 10: "AEST", 10.5: "ACDT",
    11: "AEDT", 12: "NZST", 13: "NZDT",
}  # fmt: skip
_HOURS = {name: hours for hours, names in _NAMES.items() for name in names.split()}
_ZONE = re.compile(
    r"(?P<moment>.*\d:\d\d(?:\.\d+)?(?: [AP]M)?) ?"
    r"(?:(?:GMT|UTC?)?(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?(?: [A-Z]+)?"
    r"|\(?(?P<name>[A-Z]{3,4})\)?)(?: \(.*\))?",
    re.IGNORECASE,
)
_LONGEST = 100


def parse_date(text: str) -> datetime | None:
    """In UTC. A date with no zone, or an unknown one, is taken to be in UTC."""
    text, ahead = " ".join(text[:_LONGEST].split()), timedelta(0)
    if re.fullmatch(r"\d{4}(-\d\d)?", text):
        text = f"{text}-01-01"[:10]
    elif (zone := _ZONE.fullmatch(text)) and zone["sign"]:
        ahead = timedelta(hours=int(zone["hours"]), minutes=int(zone["minutes"] or 0))
        text, ahead = zone["moment"], -ahead if zone["sign"] == "-" else ahead
    elif zone and (name := zone["name"].upper()) in _HOURS:
        text, ahead = zone["moment"], timedelta(hours=_HOURS[name])
    for parse in (datetime.fromisoformat, parsedate_to_datetime):
        try:
            moment = parse(text)
            return moment.replace(tzinfo=moment.tzinfo or timezone(ahead)).astimezone(UTC)
        except (ValueError, OverflowError):
            continue
    return None
