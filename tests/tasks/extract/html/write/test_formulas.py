import pytest

from tests.tasks.extract.html.pages import extract

HALF = "<mfrac><mn>1</mn><mn>2</mn></mfrac>"
SUM = "<mrow><mi>a</mi><mo>+</mo><mi>b</mi></mrow>"
TEX = f'<semantics>{HALF}<annotation encoding="application/x-tex">\\frac12</annotation></semantics>'
DRAWN = """<g data-mml-node=msubsup><g data-mml-node=mi><use data-c=1D465></use></g>
    <g data-mml-node=mn><use data-c=32></use></g>
    <g data-mml-node=mi><use data-c=1D456></use></g></g>"""
LAID_OUT = """<mjx-msup><mjx-mi><mjx-c class="mjx-c1D465 TEX-I"></mjx-c></mjx-mi>
    <mjx-script><mjx-mn><mjx-c class=mjx-c32></mjx-c></mjx-mn></mjx-script></mjx-msup>"""


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        (f"<math><mn>2</mn>{HALF}<mi>x</mi></math>", "2 1/2 x"),
        (f"<math><mfrac>{SUM}<mrow><mn>2</mn><mi>c</mi></mrow></mfrac></math>", "(a+b)/(2c)"),
        (f"<math><msup>{SUM}<mn>2</mn></msup><mn>3</mn></math>", "(a+b)^2 3"),
        (
            f"<math><msqrt>{HALF}</msqrt><mo>=</mo><mroot>{SUM}<mn>3</mn></mroot></math>",
            "sqrt(1/2)=(a+b)^(1/3)",
        ),
        ("<math><msubsup><mi>x</mi><mi>i</mi><mn>2</mn></msubsup></math>", "x_i^2"),
        (
            "<math><mtable><mtr><mtd>1</mtd><mtd>2</mtd></mtr><mtr><mtd>3</mtd></mtr></mtable></math>",
            "[1, 2; 3]",
        ),
        (f"<span><math>{TEX}</math></span><span aria-hidden=true>21</span>", "\\frac12"),
        (
            f'<span style="display: none"><math>{TEX}</math></span><img aria-hidden=true alt=x>',
            "\\frac12",
        ),
        ('<script type="math/tex">a < b^2</script>', "a < b^2"),
        ('<span class=MathJax_Preview>b2</span><script type="math/tex">b^2</script>', "b^2"),
        (f"<mjx-container><svg>{DRAWN}</svg></mjx-container>", "x_i^2"),
        (f"<mjx-container><svg>{DRAWN}</svg><math>{HALF}</math></mjx-container>", "1/2"),
        (f"<mjx-container><mjx-math>{LAID_OUT}</mjx-math></mjx-container>", "x^2"),
    ],
)
def test_a_formula_keeps_its_meaning(markup: str, text: str) -> None:
    assert extract(f"<p>So {markup} holds.</p>").text == f"So {text} holds."
