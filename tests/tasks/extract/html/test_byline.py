from datetime import UTC, datetime

import pytest

from nightcrawl.tasks.extract.content import Capture
from nightcrawl.tasks.extract.html.page import read_html

MARCH_9, APRIL_20 = datetime(2024, 3, 9, tzinfo=UTC), datetime(2024, 4, 20, tzinfo=UTC)
HEADLINE = "<h1>Moving the harbour buoy</h1>"


def extract(body):
    markup = f"<title>Moving the harbour buoy - Pilots</title>{body}"
    return read_html(Capture("http://a.test/buoy/", "text/html", None, markup.encode()))


def linked(data):
    return f'<script type="application/ld+json">{data}</script>'


@pytest.mark.parametrize(
    ("body", "published", "modified"),
    [
        (f"{HEADLINE}<p>March 9th, 2024</p>", MARCH_9, None),
        (f"<p>9. März 2024</p>{HEADLINE}", MARCH_9, None),
        (f"{HEADLINE}<p>9 de marzo de 2024</p>", MARCH_9, None),
        (f"{HEADLINE}<p>2024年3月9日</p>", MARCH_9, None),
        (f"{HEADLINE}<p>Updated 20/04/2024 | Published 9 Mar 2024</p>", MARCH_9, APRIL_20),
        (f"{HEADLINE}<b>Last updated:</b> <i>4/20/2024</i>", APRIL_20, APRIL_20),
        ("<h1>Pilots</h1>1 May 2026<p>" + "x" * 900 + "<h2>Moving the harbour buoy</h2>2024-03-09",
         MARCH_9, None),
        (linked('{"@type":"Article","datePublished":"2026-01-01"}') + f"{HEADLINE}Mar 9, 2024",
         MARCH_9, None),
        ('<meta property="article:modified_time" content="2024-04-20">', None, APRIL_20),
        (f"{HEADLINE}<p>03/09/2024</p><p>1 May 2020</p>", None, None),
        (f"{HEADLINE}<p>March 2024, version 2024.3.9.1</p>", None, None),
        (f"{HEADLINE}<p>Joined: 9 March 2024</p>", None, None),
        (f"{HEADLINE}<aside>9 March 2024</aside>", None, None),
        (f"{HEADLINE}<p>On 9 March 2024 {'the buoy drifted and ' * 9}sank.</p>", None, None),
        (HEADLINE + "<article><p>9 March 2024</p></article>" * 3, None, None),
        (linked('{"@type":"Product","review":{"@type":"Review","datePublished":"2024-03-09"}}'),
         None, None),
        ('<meta name="date" content="1970-01-01T00:00:00Z">', None, None),
    ],
)  # fmt: skip
def test_dates(body, published, modified):
    content = extract(body)
    assert (content.published_at, content.modified_at) == (published, modified)


def test_a_stock_wordpress_post_with_comments():
    comment = '<article class="comment-body"><time datetime="2025-01-01">1 Jan</time></article>'
    content = extract(
        f'<body class="single single-post"><article class="post">{HEADLINE}<p>{"Words. " * 200}</p>'
        '<footer><span class="posted-on">Published <time class="entry-date published updated" '
        'datetime="2024-03-09T00:00:00+00:00">March 9, 2024</time></span><span class="byline">By '
        f'<a href="/author/ann/" rel="author">ann</a></span></footer></article>{comment * 4}'
    )
    assert (content.published_at, content.author) == (MARCH_9, "ann")


@pytest.mark.parametrize(
    ("body", "author"),
    [
        (linked('{"@type":"NewsArticle","author":[{"name":"Ann O&#39;Dea"},"Bo Li"]}'),
         "Ann O'Dea; Bo Li"),
        (linked('{"@graph":[{"@type":"Article","author":{"@id":"#a"}},{"@id":"#a","name":"Ann"}]}'),
         "Ann"),
        ('<meta name="author" content="By Ann Lee">', "Ann Lee"),
        ('<meta name="citation_author" content="Lee, A"><meta name="citation_author" content="Li">',
         "Lee, A; Li"),
        (f"{HEADLINE}<p>By Ann Lee | 9 March 2024</p>", "Ann Lee"),
        (f"{HEADLINE}<p>Written by <a href=/ann>Ann Lee</a></p>", "Ann Lee"),
        (f"{HEADLINE}<p>By the time it sank</p>", None),
        ('<meta property="article:author" content="https://social.test/ann">', None),
        (linked('{"@type":"Product","review":{"@type":"Review","author":"A Buyer"}}'), None),
        (linked('[1,{"@type":{},"@id":[],"name":2},{"@type":"Article","author":[[],{"name":3}]}]'),
         None),
    ],
)  # fmt: skip
def test_authors(body, author):
    assert extract(body).author == author


def test_description():
    social = '<meta property="og:description" content="Share me">'
    assert extract(social).description == "Share me"
    assert extract(f'{social}<meta name="Description" content="A & B">').description == "A & B"
