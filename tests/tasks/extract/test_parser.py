import subprocess
import sys


def test_a_parser_starts_without_the_libraries_that_few_pages_need() -> None:
    script = (
        "import sys, nightcrawl.tasks.extract.parser, nightcrawl.tasks.extract.html.page;"
        "print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "lxml.etree" in loaded
    assert not {"duckdb", "pydantic", "pypdfium2", "pptx"} & set(loaded)
