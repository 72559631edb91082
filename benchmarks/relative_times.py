"""How many of the relative times that real software prints are recognised, in each language.

    python -m benchmarks.relative_times [--missed LANGUAGE ...]

The phrases come from the translations of Debian's Redmine and MediaWiki, and of Django if
`--django FOLDER` names its package. A phrase counts if its count and unit are read rightly, and if
no word of it is left over that the software's other phrases lack.
"""

import argparse
import gettext
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from babel import Locale, UnknownLocaleError

from nightcrawl.tasks.web.text.times.find import find_times
from nightcrawl.tasks.web.text.times.words import Unit

# The informal words were corrected against these languages only.
TUNED = {"ar", "de", "el", "en", "es", "fr", "id", "ja", "pt", "ro", "ru", "sv", "zh"}
HELD_OUT = {"cs", "fi", "he", "hu", "it", "ko", "nl", "pl", "th", "tr", "uk", "vi"}
COUNTS = (1, 2, 5, 11, 21)
UNITS = {unit.name.lower(): unit for unit in Unit if Unit.MINUTE <= unit <= Unit.YEAR}
RAILS = ("x_minutes", "about_x_hours", "x_days", "about_x_months", "x_months", "about_x_years")
RAILS += ("over_x_years", "almost_x_years")


class Phrase(NamedTuple):
    language: str
    text: str
    amount: int
    unit: Unit


def redmine() -> Iterator[Phrase]:
    for path in sorted(Path("/usr/share/redmine/config/locales").glob("*.yml")):
        [words] = yaml.load(path.read_bytes(), yaml.CBaseLoader).values()
        frame = words["label_added_time_by"].replace("%{author}", "Marie")
        for key in RAILS:
            forms: Any = words["datetime"]["distance_in_words"].get(key)
            for count in COUNTS if forms else ():
                if not isinstance(forms, str):
                    form = forms.get(_plural(path.stem, count)) or forms["other"]
                age = (forms if isinstance(forms, str) else form).replace("%{count}", str(count))
                unit = UNITS[key.rpartition("_")[2][:-1]]
                yield Phrase(path.stem, frame.replace("%{age}", age), -count, unit)


def mediawiki() -> Iterator[Phrase]:
    for path in sorted(Path("/usr/share/mediawiki/languages/i18n").glob("*.json")):
        words = json.loads(path.read_bytes())
        for name, unit in UNITS.items():
            if "ago" in words and (form := words.get(f"{name}s")) and path.stem != "qqq":
                # Its last form is the general one, which suits 100 in most languages.
                age = re.sub(r"\{\{PLURAL:(?:[^{}]*\|)?([^{}|]*)\}\}", r"\1", form, flags=re.I)
                yield Phrase(
                    path.stem, words["ago"].replace("$1", age.replace("$1", "100")), -100, unit
                )


def django(package: Path) -> Iterator[Phrase]:
    for path in sorted(package.glob("contrib/humanize/locale/*/LC_MESSAGES/django.mo")):
        with path.open("rb") as file:
            words = gettext.GNUTranslations(file)
        language = path.parts[-3]
        for context, frame, sign in (
            ("past", "%(delta)s ago", -1),
            ("future", "%(delta)s from now", 1),
        ):
            for name, unit in UNITS.items():
                for count in COUNTS:
                    forms = f"%(num)d {name}", f"%(num)d {name}s"
                    age = words.npgettext(f"naturaltime-{context}", *forms, count)
                    if language == "en" or (age not in forms and words.gettext(frame) != frame):
                        text = words.gettext(frame) % {"delta": age % {"num": count}}
                        yield Phrase(language, text, sign * count, unit)


def _plural(language: str, count: int) -> str:
    try:
        return Locale.parse(language.partition("-")[0]).plural_form(count)
    except UnknownLocaleError:
        return "other"


def scored(phrases: Iterator[Phrase]) -> Iterator[tuple[Phrase, bool]]:
    groups = defaultdict(list)
    for phrase in phrases:
        rest = None
        for time in find_times(phrase.text)[:1]:
            if (time.amount, time.unit) == (phrase.amount, phrase.unit):
                rest = f"{phrase.text[: time.start]}*{phrase.text[time.end :]}".replace(" ", "")
        groups[phrase.language, phrase.amount < 0].append((phrase, rest))
    for group in groups.values():
        usual = Counter(rest for _, rest in group if rest).most_common(1)
        yield from ((phrase, bool(usual) and rest == usual[0][0]) for phrase, rest in group)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--django", type=Path, metavar="FOLDER")
    parser.add_argument("--missed", nargs="+", default=(), metavar="LANGUAGE")
    options = parser.parse_args()
    sources = {"Redmine": redmine(), "MediaWiki": mediawiki()}
    if options.django:
        sources["Django"] = django(options.django)
    for name, phrases in sources.items():
        groups, languages = defaultdict(list), defaultdict(set)
        for phrase, is_right in scored(phrases):
            language = re.split("[-_]", phrase.language)[0]
            group = (
                "tuned" if language in TUNED else "held out" if language in HELD_OUT else "other"
            )
            groups[group].append(is_right)
            languages[group].add(language)
            if not is_right and language in options.missed:
                print(f"missed: {phrase.language}: {phrase.text}")
        for group, results in sorted(groups.items(), reverse=True):
            print(
                f"{name:10}{group:9}{len(languages[group]):4} languages{len(results):6} phrases"
                f"{sum(results) / len(results):6.0%}"
            )


if __name__ == "__main__":
    main()
