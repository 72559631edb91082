import sys

from nightcrawl.tasks.extract.spacing import collapse


def test_every_kind_of_white_space_becomes_one_space() -> None:
    for space in filter(str.isspace, map(chr, range(sys.maxunicode + 1))):
        assert collapse(f"{space}a{space}b{space}") == collapse(f"a {space}b") == "a b"
