import pytest

from tests.tasks.extract.html.pages import as_shown, extract


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("2<sup>31</sup> - 1", "2^31 - 1"),
        ("10<sup>−3</sup> m<sup>2</sup>", "10^−3 m^2"),
        ("2<sup><i>n</i>+1</sup> and x<sup>2</sup>y", "2^(n+1) and x^(2)y"),
        ("2<sup>2<sup>n</sup></sup>", "2^(2^n)"),
        ('10<span style="vertical-align: super">6</span>', "10^6"),
        ("1011<sub>2</sub>, CO<sub>2</sub>, a<sub>i+1</sub>", "1011₂, CO₂, a_(i+1)"),
        ("21<sup>st</sup>, M<sup>me</sup>, Oar<sup>®</sup>", "21st, Mme, Oar®"),
        ("in 1990<sup><a href=#n3>3</a></sup> or 5<sup>[4]</sup>", "in 1990[3] or 5[4]"),
        ("1<sup>1</sup>/<sub>2</sub> cups for $19<sup>99</sup>", "1 1/2 cups for $19.99"),
        ("in <del>30</del><ins>14</ins> days", "in ~~30~~ 14 days"),
        ("is <s>not </s>free", "is ~~not~~ free"),
        ('<span style="text-decoration: line-through">£9</span>£7', "~~£9~~ £7"),
        ("<del><p>No dogs.</p><ul><li>Or cats.</ul></del>", "~~No dogs.~~\n~~Or cats.~~"),
        ("<span class=size>12</span><span class=stock>3 left</span>", "12 3 left"),
        ("<span class=cap>T</span><span>he</span> <b>1</b>0", "The 10"),
        ("<q>No</q>, she said", "“No”, she said"),
        ("Wi-Fi: <img src=y.png alt=Yes><img alt=IMG_1.jpg>", "Wi-Fi: Yes"),
    ],
)
def test_a_line_says_what_the_page_does(markup: str, text: str) -> None:
    content = extract(f"<div>{markup}</div>")
    assert content.text == text
    as_shown(content)
