"""Train the classifiers of page types and of passages, and write the shipped weights.npz.

    python -m training.extraction [--data FOLDER]

It learns from two thirds of the sites in `page_types`, `articles` and `languages`;
benchmarks.extraction scores the other third.

Each model is trained on out-of-fold predictions of the models before it, since in use it gets their
predictions for unseen sites. The printed figures are out of fold too.
"""

import argparse
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import lightgbm
import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from nightcrawl.tasks.extract.html import tree
from nightcrawl.tasks.extract.html.choose.by_trafilatura import found_by_trafilatura
from nightcrawl.tasks.extract.html.clean.prune import main_region, strip_boilerplate
from nightcrawl.tasks.extract.html.clean.visible import keep_visible_text
from nightcrawl.tasks.extract.html.learned import passages
from nightcrawl.tasks.extract.html.learned.model import WEIGHTS, Array, Forest
from nightcrawl.tasks.extract.html.learned.page_type import TYPES, content_terms, declared_terms
from nightcrawl.tasks.extract.html.metadata import read_metadata
from nightcrawl.tasks.extract.html.outline import Outline, outline_of
from tests.tasks.extract.html.real_pages import SETS, Page, f1, folded, load, words

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
FOLDS = 4
MIN_SITES = 6  # A term that fewer sites use would overfit to those sites.
LEAVES = 16
TREES = 300
# How much a page counts, by its type. Articles would otherwise outweigh the rarer types.
EMPHASIS = {"news": 2, "product": 2, "article": 0.7}
QUOTED_WEIGHT = 0.08  # of a whole page, for one passage of `languages`
BOOSTING = {
    "objective": "cross_entropy",
    "num_leaves": LEAVES,
    "learning_rate": 0.08,
    "max_bin": 63,
    "min_data_in_leaf": 150,
    "feature_fraction": 0.3,
    "lambda_l2": 20,
    "num_threads": 1,
    "deterministic": True,
    "force_col_wise": True,
    "verbose": -1,
}


@dataclass
class Example:
    site: str
    kind: str  # its type, or "news" for a page of `articles`, or "quoted" for `languages`
    truth: str
    terms: set[str]
    layout: passages.Layout
    labels: Array  # how much of each passage is in the truth
    weights: Array  # how much each passage matters to the page's F1

    @property
    def fold(self) -> int:
        return zlib.adler32(self.site.encode()) % FOLDS


def example(page: Page) -> Example | None:
    root = tree.parse(tree.repair(page.markup.encode(errors="replace")))
    truth = page.labels.get("main_content") or page.labels.get("articleBody") or ""
    if root is None or not (truth or "with" in page.labels):
        return None
    meta, terms = read_metadata(root, page.url), declared_terms(root, page.url)
    keep_visible_text(root)
    region = main_region(root)
    outline = outline_of(region, strip_boilerplate(region))
    if not outline.passages:
        return None
    layout = passages.Layout(outline, meta, found_by_trafilatura(outline))
    terms |= content_terms(outline, meta.title, layout.found)
    if not truth:
        return Example(page.site, "quoted", truth, terms, layout, *label_quoted(outline, page))
    texts = [words(passage.text) for passage in outline.passages]
    sizes = np.array([len(text) + 1 for text in texts])
    weights = sizes / max(len(words(truth)), sizes.sum() / 5)
    kind = page.labels.get("type", "news")
    return Example(page.site, kind, truth, terms, layout, label(texts, truth), weights)


def label_quoted(outline: Outline, page: Page) -> tuple[Array, Array]:
    """Labels and weights. `languages` quotes a few passages of a page, and the rest are unknown."""
    wanted, unwanted = (
        np.array(
            [any(folded(q) in each.text for q in page.labels[side]) for each in outline.passages]
        )
        for side in ("with", "without")
    )
    return wanted.astype(float), QUOTED_WEIGHT * (wanted != unwanted)


def label(texts: list[list[str]], truth: str) -> Array:
    """The share of each passage's runs of three words that the truth has. Copies share them."""

    def runs(text: list[str], size: int) -> list[tuple[str, ...]]:
        return list(zip(*(text[start:] for start in range(size)), strict=False))

    said = words(truth)
    wanted = Counter(run for size in (1, 2, 3) for run in runs(said, size))
    found = Counter(run for text in texts for size in (1, 2, 3) for run in runs(text, size))
    lines = Counter(tuple(words(line)) for line in truth.splitlines())
    copies = Counter(map(tuple, texts))
    shares = []
    for text in texts:
        own = runs(text, min(len(text), 3))
        share = sum(min(wanted[run] / found[run], 1) for run in own) / max(len(own), 1)
        shares.append(max(share, min(lines[tuple(text)] / copies[tuple(text)], 1) if text else 0))
    return np.array(shares)


def matrix(
    rows: list[list[Iterable[str]]], examples: list[Example]
) -> tuple[list[str], sparse.csr_array]:
    """The terms that enough sites use, and their counts in each row of each example."""
    used: defaultdict[str, set[str]] = defaultdict(set)
    for own, each in zip(rows, examples, strict=True):
        used[each.site].update(*own)
    sites = Counter(term for terms in used.values() for term in terms)
    terms = sorted(
        term for term, count in sites.items() if count >= MIN_SITES and term.isprintable()
    )
    column = {term: number for number, term in enumerate(terms)}
    columns = [
        sorted(column[term] for term in row if term in column) for own in rows for row in own
    ]
    ends = np.cumsum([0, *map(len, columns)], dtype=np.int32)
    flat = np.array([number for row in columns for number in row], dtype=np.int32)
    return terms, sparse.csr_array((np.ones(len(flat)), flat, ends), (len(columns), len(terms)))


def learn_types(examples: list[Example]) -> tuple[Array, dict[str, Array]]:
    terms, counts = matrix([[each.terms] for each in examples], examples)
    # What a page declares is worth more than any one of its hundreds of class names.
    declared = ("og:", "schema:", "folder:", "file:", "path:", "generator:", "body:", "title:")
    scale = np.array(
        [
            3.0 if term.startswith(declared) else 2.0 if ">" in term or "%" in term else 1.0
            for term in terms
        ]
    )
    counts = sparse.csr_array(counts * scale)
    # Pages of `languages` have no type, but nearly all are articles.
    kinds = np.array([TYPES.index(each.kind) if each.kind in TYPES else 0 for each in examples])
    is_typed = np.array([each.kind != "quoted" for each in examples])
    weights = np.where(is_typed, 1, 0.3)
    folds = np.array([each.fold for each in examples])
    odds = np.zeros((len(examples), len(TYPES)))
    for fold in range(FOLDS + 1):  # The last round trains on all folds.
        fit = LogisticRegression(C=0.03, fit_intercept=False, class_weight="balanced", max_iter=200)
        fit.fit(counts[folds != fold], kinds[folds != fold], weights[folds != fold])
        if fold < FOLDS:
            odds[folds == fold] = fit.predict_proba(counts[folds == fold])
    print(f"page_type accuracy {np.mean((odds.argmax(axis=1) == kinds)[is_typed]):.3f}")
    return odds, {
        "page_terms": packed(terms),
        "page_weights": (fit.coef_ * scale).T.astype(np.float16),
    }


def learn_terms(
    rows: list[list[list[str]]], examples: list[Example], families: Array, strength: float
) -> tuple[list[str], Array]:
    """Terms, and their weights by the fold left out (the last leaves none), family and term."""
    terms, counts = matrix(rows, examples)
    labels, weights, folds = targets(examples)
    # Each weight is the sum of a part shared by all families and a part for its own family.
    own = np.repeat(np.repeat(families, [len(each) for each in rows]), np.diff(counts.indptr))
    columns = (counts.indices + own * len(terms)).astype(np.int32)
    shape = (len(labels), len(terms) * len(set(passages.FAMILIES)))
    counts = sparse.hstack(
        [counts, sparse.csr_array((counts.data, columns, counts.indptr), shape)], "csr"
    )
    tables = []
    for fold in range(FOLDS + 1):
        seen = folds != fold
        fit = LogisticRegression(C=strength, max_iter=40, tol=1e-3)
        fit.fit(counts[seen], labels[seen] > 0.5, np.sqrt(weights[seen]))
        parts = fit.coef_.reshape(-1, len(terms))
        tables.append(parts[0] + parts[1:])
    return terms, np.array(tables, np.float16)


def names_around(layout: passages.Layout) -> list[list[str]]:
    outline = layout.outline
    paths: list[list[str]] = [[]]
    for box in outline.boxes[1:]:
        tells = box.end - box.start < len(outline.passages)
        own = [passages.TAG_TERMS[box.tag], *passages.name_words(box.names)]
        paths.append(paths[box.parent] + own * tells)
    return [[*paths[each.box], *passages.name_words(each.names)] for each in outline.passages]


def words_in(layout: passages.Layout) -> list[list[str]]:
    return [passages.text_words(each.text) for each in layout.outline.passages]


def headings_above(layout: passages.Layout) -> list[list[str]]:
    return [passages.heading_words(layout.outline.passages[head].text) for head in layout.heads]


def targets(examples: list[Example]) -> tuple[Array, Array, Array]:
    weights = np.concatenate([each.weights * EMPHASIS.get(each.kind, 1) for each in examples])
    return (
        np.concatenate([each.labels for each in examples]),
        weights / weights.mean(),
        np.concatenate([np.full(len(each.labels), each.fold) for each in examples]),
    )


def learn_forest(
    features: list[Array], examples: list[Example]
) -> tuple[list[Array], dict[str, Array]]:
    values = np.hstack(features).T
    labels, weights, folds = targets(examples)
    data = lightgbm.Dataset(values, labels, weight=weights**0.75, params=BOOSTING)
    unseen = np.zeros(len(labels))
    for fold in range(FOLDS + 1):
        booster = lightgbm.train(BOOSTING, data.subset(np.flatnonzero(folds != fold)), TREES)
        forest = as_forest(booster)
        if fold < FOLDS:
            unseen[folds == fold] = forest(values[folds == fold].T)
    assert np.allclose(forest(values[::50].T), booster.predict(values[::50]), atol=0.02)
    by_page = np.split(unseen, np.cumsum([len(each.labels) for each in examples])[:-1])
    return by_page, {part: getattr(forest, part) for part in Forest.__slots__}


def as_forest(booster: lightgbm.Booster) -> Forest:
    trees = [each["tree_structure"] for each in booster.dump_model()["tree_info"]]
    shape = (LEAVES - 1, len(trees))
    forest = Forest(
        np.zeros(shape, np.intp),
        np.zeros(shape, np.float32),
        np.zeros(shape, np.uint16),
        np.zeros((len(trees), LEAVES), np.float32),
    )

    def add(node: dict, number: int, leaf: int) -> int:
        """Enter a subtree whose first leaf is given, and return the leaf after its last."""
        if "leaf_value" in node:
            forest.leaves[number, leaf] = node["leaf_value"]
            return leaf + 1
        middle = add(node["left_child"], number, leaf)
        split = node["split_index"], number
        threshold = np.float32(node["threshold"])
        rounded_up = float(threshold) > node["threshold"]
        forest.thresholds[split] = np.nextafter(threshold, -np.inf) if rounded_up else threshold
        forest.features[split] = node["split_feature"]
        forest.left_leaves[split] = (1 << middle) - (1 << leaf)
        return add(node["right_child"], number, middle)

    for number, root in enumerate(trees):
        add(root, number, 0)
    return forest


def report(probabilities: list[Array], examples: list[Example]) -> None:
    scores = defaultdict(list)
    for own, each in zip(probabilities, examples, strict=True):
        if not each.truth:
            continue
        chosen = np.flatnonzero(passages.likeliest(own, each.layout.sizes))
        text = " ".join(each.layout.outline.passages[number].text for number in chosen)
        scores[each.kind].append(f1(text, each.truth))
    scores["all"] = [score for kind in TYPES for score in scores[kind]]
    print(
        "F1 of the classifier alone:",
        ", ".join(f"{kind} {np.mean(own):.3f}" for kind, own in scores.items()),
    )


def packed(terms: list[str]) -> Array:
    return np.frombuffer("\n".join(terms).encode(), np.uint8)


def train(examples: list[Example]) -> dict[str, Array]:
    odds, saved = learn_types(examples)
    families = np.array(list(map(passages.family, odds)))
    learned = [
        learn_terms([rows(each.layout) for each in examples], examples, families, strength)
        for rows, strength in ((names_around, 0.01), (words_in, 0.05), (headings_above, 0.02))
    ]
    terms = [term for own, _ in learned for term in own]
    weights = np.concatenate([own for _, own in learned], axis=2)
    tables = [[dict(zip(terms, row, strict=True)) for row in fold] for fold in weights.tolist()]
    # Every eighth page gets no weights for its words, like a page in an unknown language.
    mute = [[{t: w for t, w in each.items() if t.isupper()} for each in fold] for fold in tables]
    features = [
        passages.features(each.layout, odds[n], (tables if n % 8 else mute)[each.fold][families[n]])
        for n, each in enumerate(examples)
    ]
    probabilities, forest = learn_forest(features, examples)
    report(probabilities, examples)
    return saved | forest | {"passage_terms": packed(terms), "passage_weights": weights[-1]}


def main() -> None:
    parser = argparse.ArgumentParser(description="Learn the weights of main-text extraction.")
    parser.add_argument("--data", type=Path, default=DATA, help="holds the sets of pages")
    data = parser.parse_args().data
    pages = [page for name in SETS for page in load(data / name)]
    examples = [each for page in pages if not page.held_out and (each := example(page))]
    np.savez_compressed(str(WEIGHTS), **train(examples))


if __name__ == "__main__":
    main()
