"""Two small classifiers: of a page's type, and of which of its passages are its content.

`python -m benchmarks.train_extraction` makes weights.npz. It learns from pages labelled by the
authors of WCXB (Murrough-Foley/web-content-extraction-benchmark, CC BY 4.0) and of
scrapinghub/article-extraction-benchmark (MIT), and by the contributors to the test set of
adbar/trafilatura (Apache-2.0).
"""
