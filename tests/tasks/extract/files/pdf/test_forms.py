import pytest

from tests.tasks.extract.files.pdfs import extract, lines, pdf


def widget(x, y, entries, width=100, height=16):
    rect = f"[{x} {y - 4} {x + width} {y - 4 + height}]"
    return f"<< /Subtype /Widget /T (f{x}-{y}) /Rect {rect} {entries} >>"


def text_field(x, y, value, entries="", **size):
    return widget(x, y, f"/FT /Tx /V ({value}) {entries}", **size)


def box(x, y, state, *, name="Yes", flags=0):
    looks = f"/AP << /N << /{name} 5 0 R /Off 5 0 R >> >>"
    return widget(x, y, f"/FT /Btn /Ff {flags} /V /{state} /AS /{state} {looks}", width=12)


def labels(*placed):
    return "".join(lines([text], x=x, y=y) for x, y, text in placed)


def filled(page, *fields, **options):
    return extract(pdf(page, annotations=fields, **options)).text


@pytest.mark.parametrize("has_form", [True, False])
def test_each_value_follows_the_label_on_its_left(has_form):
    page = labels((50, 700, "Name:"), (300, 700, "Town:"), (50, 670, "Age:"), (50, 640, "End"))
    fields = text_field(150, 670, "41"), text_field(350, 700, "Hull"), text_field(150, 700, "Ann")
    assert filled(page, *fields, has_form=has_form) == "Name: Ann Town: Hull\nAge: 41\nEnd"


@pytest.mark.parametrize(
    ("rise", "height"), [(-20, 16), (-14, 30), (16, 16)], ids=["above", "inside", "below"]
)
def test_labels_that_share_a_line_each_get_their_own_value(rise, height):
    page = labels((50, 700, "First name"), (200, 700, "Surname"))
    fields = (text_field(x, 700 + rise, v, height=height) for x, v in ((50, "Ann"), (200, "Lee")))
    assert filled(page, *fields) == "First name Ann Surname Lee"


def test_a_label_with_a_rule_to_write_on():
    page = labels((50, 700, "I, ______________, agree"))
    assert filled(page, text_field(61, 700, "Ann", width=90)) == "I, Ann ______________, agree"


def test_boxes_and_buttons_show_their_state():
    page = labels((70, 700, "Tea"), (170, 700, "Milk"), (50, 670, "Service"))
    boxes = box(50, 700, "Yes"), box(150, 700, "Off")
    buttons = (
        box(x, 670, state, name=name, flags=32768)
        for x, state, name in ((300, "Off", "Poor"), (400, "Good", "Good"))
    )
    assert filled(page, *boxes, *buttons) == "[x] Tea [ ] Milk\nService [ ] Poor [x] Good"


@pytest.mark.parametrize("state", ["/V /on", "/AS /Yes", "/V /on /AS /Off"])
def test_a_box_that_is_checked_in_only_one_way(state):
    checked = widget(50, 700, f"/FT /Btn {state} /AP << /N << /on 5 0 R >> >>", width=12)
    assert filled(labels((70, 700, "Tea")), checked) == "[x] Tea"


def test_a_choice_gives_the_labels_of_its_options():
    options = "/FT /Ch /Opt [[(de) (Germany)] [(fr) (France)] [(it) (Italy)]]"
    combo = widget(150, 700, f"{options} /Ff 131072 /V (fr)")
    several = widget(150, 670, f"{options} /Ff 2097152 /V [(de) (it)]")
    page = labels((50, 700, "Born"), (50, 670, "Visited"))
    assert filled(page, combo, several) == "Born France\nVisited Germany, Italy"


def test_a_value_with_no_label_stands_at_its_height_with_its_tooltip():
    page = labels((50, 700, "Top"), (50, 500, "Bottom"))
    typed = "<< /Subtype /FreeText /Rect [50 550 150 566] /Contents (Typed [a](b)) >>"
    fields = text_field(50, 600, "7", "/TU (Crew)"), text_field(200, 600, "9"), typed
    content = extract(pdf(page, annotations=fields))
    assert content.text == "Top\nCrew: 7 9\nTyped [a](b)\nBottom"
    assert "Typed \\[a\\](b)" in content.markdown


def test_passwords_hidden_fields_and_push_buttons_are_left_out():
    fields = (
        text_field(150, 700, "secret", "/Ff 8192"),
        text_field(150, 700, "secret", "/F 2"),
        widget(150, 700, "/FT /Btn /Ff 65536 /V (Send)"),
    )
    assert filled(labels((50, 700, "Code")), *fields) == "Code"


def test_a_right_to_left_form():
    page = labels((500, 700, "ba"), (300, 700, "dc"))
    fields = text_field(390, 700, "Ann Lee"), widget(190, 700, "/FT /Tx /V <FEFF05D705D905E405D4>")
    characters = dict(zip(b"abcd", "שםער", strict=True))
    assert filled(page, *fields, characters=characters) == "שם Ann Lee ער חיפה"


def test_a_dynamic_xfa_form_says_that_its_content_was_not_read():
    cover = pdf(lines(["Please wait while your viewer loads the contents of this document."] * 5))
    content = extract(
        cover.replace(b"/AcroForm <<", b"/NeedsRendering true /AcroForm << /XFA 5 0 R")
    )
    assert (extract(cover).quality, content.quality) == ("ok", "thin")
    assert "XFA" in content.metadata["problem"]
