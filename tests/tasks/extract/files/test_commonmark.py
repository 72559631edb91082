from datetime import UTC, datetime

from nightcrawl.tasks.extract.content import Capture
from nightcrawl.tasks.extract.handlers import read


def extract(source, **options):
    return read(Capture("http://a.test/b/c.md", "text/markdown", None, source.encode(), **options))


def test_front_matter_is_metadata_and_syntax_is_not_text():
    content = extract(
        "\ufeff---\r\ntitle: Tides\r\nauthor: [Ann, Bo]\r\ndate: 2024-03-09\r\n---\r\n"
        "# May\r\n\r\n**High** water\r\n\r\nDay | m\r\n-|-\r\n1 | 4.2\r\n\r\n```\r\n<a>\r\n```"
    )
    assert (content.title, content.author) == ("Tides", "Ann; Bo")
    assert content.published_at == datetime(2024, 3, 9, tzinfo=UTC)
    assert content.text == "May\nHigh water\nDay\tm\n1\t4.2\n<a>"


def test_rules_around_a_paragraph_are_not_front_matter():
    content = extract("---\nHigh water\n\n---\nat noon")
    assert (content.text, content.title) == ("High water\nat noon", "c.md")


def test_only_web_links_are_kept_and_only_on_request():
    source = '[a](../d) <a href="javascript:x">b</a> <script>c</script> \\[e\\](f) &lt;i>'
    assert extract(source).markdown == r"a b \[e\](f) \<i>"
    assert extract(source, markdown_links=True).markdown == r"[a](http://a.test/d) b \[e\](f) \<i>"
