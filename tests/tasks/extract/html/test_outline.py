from lxml import html

from nightcrawl.tasks.extract.html.outline import mask_relative_times, outline_of


def test_the_choice_of_passages_cannot_tell_one_age_from_another():
    def passages(age):
        root = html.fromstring(f"<div><h1>Pump</h1><p>Opened <a href=/t>{age}</a> by Ann</p></div>")
        mask_relative_times(outline := outline_of(root))
        assert age in root.text_content()
        return outline.passages

    assert passages("9 days ago") == passages("about 11 months ago")
