"""Two small classifiers: one predicts a page's type, the other which passages are main text.

`python -m training.extraction` writes weights.npz. It learns from pages labelled by the authors of
WCXB (Murrough-Foley/web-content-extraction-benchmark, CC BY 4.0) and of
scrapinghub/article-extraction-benchmark (MIT), and by the contributors to the test set of
adbar/trafilatura (Apache-2.0).
"""
