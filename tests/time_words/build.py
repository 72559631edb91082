"""Write tasks/web/text/times/words.json from CLDR, as Babel carries it, and from informal.toml.

    python -m tests.time_words.build

Loading all of Babel's locales takes seconds, which no parser process should spend.
"""

import json
import re
import tomllib
from collections import Counter, defaultdict
from pathlib import Path

from babel import Locale, localedata
from babel.core import get_cldr_version

from nightcrawl.tasks.web.text.times.words import TABLE, Unit, folded, token_pattern

UNITS = {unit.name.lower(): unit for unit in Unit if unit <= Unit.YEAR}
WIDTHS = ("", "-short", "-narrow")
REGIONS = ("zh_Hant", "zh_Hant_HK", "sr_Latn", "pt_PT", "es_MX", "fr_CA", "en_GB", "en_AU")
UNSPACED = re.compile(r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff\uac00-\ud7af]")
ANY_UNSPACED = token_pattern(UNSPACED.pattern[1:-1])
PLURALS = {"zero", "one", "two", "few", "many", "other"}
COUNTS = {"one": 1, "two": 2}


def tokens(text):
    return ANY_UNSPACED.findall(folded(text.replace("{0}", "0")))


def unit_entries(words, unit, plural):
    """What a length of time, such as `0 days`, says of the names of its unit."""
    for own in (words, words[:-1]) if words[-1:] == ["."] else (words,):
        if "0" not in own:
            if own and plural in COUNTS:
                yield "spans", own, (COUNTS[plural], unit)
        elif own[0] == "0" and own[1:] and own[1][0].isalpha():
            yield "units", own[1:], (unit,)
        elif own[-1] == "0" and own[:-1]:
            yield "leading_units", own[:-1], (unit,)


def frame_entries(prefix, suffix, sign):
    yield "frames", [f"{' '.join(prefix)}…{' '.join(suffix)}"], (sign,)
    yield "prefixes", prefix, ()
    yield "suffixes", suffix, ()


def relative_entries(fields, width, direction, sign):
    """Words that the patterns of most units share say past or future. The rest name the unit."""
    patterns = [
        (unit, plural, tokens(pattern))
        for name, unit in UNITS.items()
        for plural, pattern in fields.get(name + width, {}).get(direction, {}).items()
        if not pattern.startswith(("+", "-", "−"))  # CLDR's stand-in for a missing translation
    ]
    pairs = {(word, unit) for unit, _, words in patterns for word in words}
    shared = {word for word, n in Counter(word for word, _ in pairs).items() if n >= 5} - {"0"}
    for unit, plural, words in patterns:
        own = [n for n, word in enumerate(words) if word not in shared]
        start, end = own[0], own[-1] + 1
        if end - start == 1 and words[start] == "0":  # in Thai, units share letters too
            continue
        prefix, suffix = words[:start], words[end:]
        suffix = suffix[suffix[:1] == ["."] :]
        if prefix or suffix:
            yield from frame_entries(prefix, suffix, sign)
            yield from unit_entries(words[start : len(words) - len(suffix)], unit, plural)


def cldr_entries(name):
    locale, data = Locale.parse(name), localedata.LocaleDataDict(localedata.load(name))
    fields = data["date_fields"]
    found = [
        entry
        for width in WIDTHS
        for direction, sign in (("past", -1), ("future", 1))
        for entry in relative_entries(fields, width, direction, sign)
    ]
    if not found:
        return
    yield from found
    for unit_name, unit in UNITS.items():
        for forms in data["unit_patterns"].get(f"duration-{unit_name}", {}).values():
            for plural, pattern in forms.items():
                if plural in PLURALS:
                    yield from unit_entries(tokens(pattern), unit, plural)
        for amount, idiom in fields[unit_name].get("relative", {}).items():
            # "Now" and "this year" are common in prose, and software hardly prints them.
            if unit == Unit.DAY or (amount and unit > Unit.DAY):
                yield "idioms", tokens(idiom), (amount, unit)
    for role, names in ("months", locale.months), ("weekdays", locale.days):
        for width in "wide", "abbreviated":
            for number, word in names["format"][width].items():
                if not re.search(r"\d", word) and len(word := word.rstrip(".")) > 1:
                    yield role, tokens(word), (number,)
    for sign in ",", "-":
        yield "joiners", [sign], ()


def informal_entries(table, known):
    def phrases(key):
        return table[key].split("|") if key in table else []

    for key, role, values in (
        ("one", "numbers", (1,)),
        ("few", "numbers", (3,)),
        ("hedges", "hedges", ()),
        ("joiners", "joiners", ()),
        ("now", "idioms", (0, Unit.MINUTE)),
        *((name, "units", (unit,)) for name, unit in UNITS.items()),
    ):
        yield from ((role, tokens(phrase), values) for phrase in phrases(key))
    for key, sign in ("past", -1), ("future", 1):
        for phrase in phrases(key):
            yield from frame_entries(*map(tokens, phrase.split("…")), sign)
    if table.get("bare"):
        for role, words, values in known:
            if role == "units" and len(words[0]) > 2:
                yield "spans", words, (1, *values)


def build():
    informal = tomllib.loads(Path(__file__).with_name("informal.toml").read_text(encoding="utf-8"))
    entries = defaultdict(list)
    names = [name for name in localedata.locale_identifiers() if "_" not in name and name != "root"]
    for name in (*sorted(names), *REGIONS):
        entries[{"nb": "no"}.get(name, name.partition("_")[0])] += cldr_entries(name)
    for language, table in informal.items():
        entries[language] += list(informal_entries(table, entries[language]))
    # The first languages have the shortest bit masks, and win where a phrase has two meanings.
    languages = [name for name in dict.fromkeys([*informal, *entries]) if entries[name]]
    roles = defaultdict(lambda: defaultdict(lambda: defaultdict(int)))
    for bit, language in enumerate(languages):
        for role, words, values in entries[language]:
            # Such as "oz": short words of rare languages are mostly something else.
            is_short = len(words) == 1 and len(words[0]) <= 3 and words[0].isascii()
            if words and not (is_short and role == "idioms" and language not in informal):
                roles[role][" ".join(words)][values] |= 1 << bit
    phrases = "".join(phrase for own in roles.values() for phrase in own)
    return {
        "source": f"CLDR {get_cldr_version()}, © Unicode, Inc., under the Unicode License v3",
        "languages": " ".join(languages),
        "unspaced": "".join(sorted(set(UNSPACED.findall(phrases)))),
    } | {
        role: {
            phrase: [
                " ".join([*(str(int(value)) for value in values), f"{mask:x}"])
                for values, mask in own[phrase].items()
            ]
            for phrase in sorted(own)
        }
        for role, own in sorted(roles.items())
    }


if __name__ == "__main__":
    text = json.dumps(build(), ensure_ascii=False, separators=(",", ":"))
    TABLE.write_text(text.replace("],", "],\n") + "\n", encoding="utf-8")
