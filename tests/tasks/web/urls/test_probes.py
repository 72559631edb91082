import pytest

from nightcrawl.tasks.web.urls.probes import is_probe, probes_near

SITE, NAME, NUMBER = "http://a.test/", "nightcrawl-no-such-page", "2140404404"


@pytest.mark.parametrize(
    ("path", "seed", "probes"),
    [
        ("about.html", "", [f"{NAME}.html"]),
        ("news/storm/", "", [f"news/{NAME}/", NAME]),
        ("post/17/storm", "", [f"post/{NUMBER}/{NAME}", NAME]),
        ("index.php?id=17", "", [f"index.php?id={NUMBER}", NAME]),
        ("index.php?id=", "", [NAME]),
        ("3.11/library/os", "3.11/index.html", [f"3.11/library/{NAME}", f"3.11/{NAME}"]),
        ("docs/start", "docs", [f"docs/{NAME}"]),
        ("", "", [NAME]),
    ],
)
def test_a_probe_has_the_shape_of_the_page_and_lies_in_its_seeds_folder(path, seed, probes):
    found = list(probes_near(SITE + path, SITE + seed).values())
    assert found == [SITE + probe for probe in probes]
    assert all(map(is_probe, found)) and not is_probe(SITE + path)
