from pptx import Presentation
from pptx.chart.data import BubbleChartData, CategoryChartData, XyChartData
from pptx.enum.chart import XL_CHART_TYPE

from tests.tasks.extract.files.packages import (
    ESCAPED,
    FORGERY,
    NAMESPACES,
    edited,
    extract,
    saved,
    strict,
)


def test_visible_slides_with_their_notes():
    deck = Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[1])
    slide.shapes.title.text, slide.placeholders[1].text = "Plan", f"{FORGERY}\nSee "
    link = slide.placeholders[1].text_frame.paragraphs[1].add_run()
    link.text, link.hyperlink.address = "tides", "http://a.test/tides"
    data = CategoryChartData(number_format="0%")
    data.categories = ["May"]
    data.add_series("Full", [0.5])
    slide.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 6_000_000, 9, 9, data)
    slide.notes_slide.notes_text_frame.text = "Speak up"
    hidden = deck.slides.add_slide(deck.slide_layouts[1])
    hidden.shapes.title.text = "secret"
    hidden.element.set("show", "0")

    content = extract(saved(deck), markdown_links=True)

    assert content.title == "Plan"
    assert content.markdown == (
        f"## Plan\n\n- {ESCAPED}\n- See [tides](http://a.test/tides)\n\n"
        "|  | Full |\n| --- | --- |\n| May | 50% |\n\n> Speak up"
    )


def with_chart(kind, data):
    deck = Presentation()
    deck.slides.add_slide(deck.slide_layouts[6]).shapes.add_chart(kind, 0, 0, 9, 9, data)
    return saved(deck)


def test_a_shape_with_alternatives_is_read_once_with_its_equation():
    deck = Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[6])
    slide.shapes.add_textbox(0, 0, 9, 9).text = "Area "
    slide.shapes.add_textbox(0, 99, 9, 9).text = "Last"
    square = "<m:sSup><m:e><m:t>r</m:t></m:e><m:sup><m:t>2</m:t></m:sup></m:sSup>"
    body = edited(
        saved(deck),
        "(<p:sp>.*?Area </a:t></a:r>)(.*?</p:sp>)",
        rf'<mc:AlternateContent {NAMESPACES}><mc:Choice Requires="a14">\1'
        rf'<m xmlns="urn:a14"><m:oMath>{square}</m:oMath></m>\2</mc:Choice>'
        r"<mc:Fallback>\1\2</mc:Fallback></mc:AlternateContent>",
    )
    assert extract(body).text == extract(strict(body)).text == "Area r^2\nLast"


def test_each_series_of_a_scatter_chart_keeps_its_own_x():
    data = XyChartData()
    data.add_series("Hull").add_data_point(1.5, 20)
    data.add_series("Leith").add_data_point(3, 40)
    assert extract(with_chart(XL_CHART_TYPE.XY_SCATTER, data)).markdown == (
        "|  | Hull |\n| --- | --- |\n| 1.5 | 20 |\n\n|  | Leith |\n| --- | --- |\n| 3 | 40 |"
    )


def test_bubbles_keep_their_sizes():
    data = BubbleChartData()
    data.add_series("Hull").add_data_point(1, 2, 3)
    assert extract(with_chart(XL_CHART_TYPE.BUBBLE, data)).text.endswith("(size)\n1\t2\t3")


def test_categories_keep_their_groups():
    data = CategoryChartData()
    year = data.add_category("2024")
    year.add_sub_category("Q1")
    year.add_sub_category("Q2")
    data.add_series("Ships", [5, 7])
    text = extract(with_chart(XL_CHART_TYPE.LINE, data)).text
    assert text.endswith("Ships\n2024\tQ1\t5\n2024\tQ2\t7")
