"""Price, currency and availability of real product pages, with no selector, beside extruct.

    python -m benchmarks.products [FOLDER]

A third of the shops are set aside: no rule was written for them. extruct finds the structured data,
and its first product's first offer is taken. Prices are scored again without the labels that a
model judged wrong, and then also without those that leave out VAT.
"""

import argparse
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import extruct

from benchmarks.extraction import DATA
from nightcrawl.tasks.watches.parsing.values import Values, normalize_values
from tests.tasks.watches.products import (
    FIELDS,
    MISLABELLED,
    WATCH,
    WITHOUT_VAT,
    Product,
    load,
    read,
    score,
)

_LEFT_OUT = {"price, sound labels": MISLABELLED, "price, with VAT": MISLABELLED + WITHOUT_VAT}


def nodes(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    for inner in value if isinstance(value, list) else ():
        yield from nodes(inner)


def with_extruct(product: Product) -> Values:
    found = {}
    with suppress(ValueError):
        syntaxes = ["json-ld", "microdata", "opengraph"]
        found = extruct.extract(product.body, product.url, "utf-8", syntaxes, "ignore", True)
    products = (node for node in nodes(found) if "Product" in str(node.get("@type")))
    for offer in (one for node in products for one in nodes(node.get("offers"))):
        raw = {"price": offer.get("price") or offer.get("lowPrice")}
        raw |= {"currency": offer.get("priceCurrency"), "availability": offer.get("availability")}
        return normalize_values(raw, WATCH)
    tags = next(iter(found.get("opengraph", ())), {})
    names = {"price": "price:amount", "currency": "price:currency", "availability": "availability"}
    raw = {n: tags.get(f"product:{tag}") or tags.get(f"og:{tag}") for n, tag in names.items()}
    return normalize_values(raw, WATCH)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=DATA / "products")
    products = load(parser.parse_args().folder)
    print(f"{'':44}precision  recall      F1")
    for name, reader in {"nightcrawl": read, "extruct": with_extruct}.items():
        pairs = [(product, reader(product)) for product in products]
        for part, own in {"set aside": [p for p in pairs if p[0].held_out], "all": pairs}.items():
            rows = [(field, field, own) for field in FIELDS]
            for label, left_out in _LEFT_OUT.items():
                rows.append((label, "price", [p for p in own if not p[0].is_among(*left_out)]))
            for label, field, kept in rows:
                figures = "".join(f"{figure:8.3f}" for figure in score(field, kept))
                print(f"{name:11}{f'{part} ({len(kept)})':15}{label:19}{figures}")


if __name__ == "__main__":
    main()
