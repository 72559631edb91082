"""Real product pages with their labels, and how readings of them are scored."""

import gzip
import json
from dataclasses import dataclass
from decimal import Decimal
from urllib.parse import urlsplit
from zlib import crc32

from nightcrawl.tasks.watches.parsing.document import Document, read_item
from nightcrawl.tasks.watches.parsing.values import normalize_values
from nightcrawl.tasks.watches.settings import Watch

WATCH = Watch(name="products", item_url="http://shop.test/")
FIELDS = "price", "currency", "availability"
# The labels give a currency as the page writes it.
SIGNS = {"$": "USD CAD AUD NZD MXN CLP ARS COP TWD SGD HKD", "Rs": "PKR INR LKR", "Kn": "HRK"}
SIGNS |= {"ر.س": "SAR"}
# Pages by a part of their URLs, whose price label takes a thousands separator for a decimal point.
MISLABELLED = ("/item/infinix-hot-10-", "/cama-eloisa-single-", "/evento/lina-de-lima-")
# This shop shows two prices. Its labels give the one without VAT, and a watch the one with it.
WITHOUT_VAT = ("www.agem.sk/",)


@dataclass(frozen=True)
class Product:
    url: str
    body: bytes
    labels: dict

    @property
    def held_out(self):
        return crc32(urlsplit(self.url).hostname.encode()) % 3 == 0

    def is_among(self, *parts):
        return any(part in self.url for part in parts)

    @property
    def document(self):
        return Document(self.url, self.body, "text/html; charset=utf-8")


def load(folder):
    truth = json.loads((folder / "truth.json").read_bytes())
    return [
        Product(labels["url"], gzip.decompress((folder / f"{name}.html.gz").read_bytes()), labels)
        for name, labels in truth.items()
    ]


def read(product):
    return read_item(product.document, WATCH).facts


def is_right(field, value, label):
    if field == "price":
        return Decimal(value) == Decimal(label)
    wanted = normalize_values({"price": 1, field: label}, WATCH)[field]
    return value in (label, wanted, *SIGNS.get(label, "").split())


def score(field, pairs):
    """Precision, recall and F1 of products with their facts. A wrong value counts against both."""
    given = [(p.labels.get(field, []), facts[field]) for p, facts in pairs if field in facts]
    right = sum(any(is_right(field, value, one) for one in labels) for labels, value in given)
    labelled = sum(bool(product.labels.get(field)) for product, _ in pairs)
    return right / max(1, len(given)), right / labelled, 2 * right / (len(given) + labelled)
