import pytest

from nightcrawl.storage.errors import InputError
from nightcrawl.tasks.web.text_files import read_text

UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
LEGACY = {
    "cp949": "뉴스",
    "cp1252": "größe",
    "cp1251": "новости",
    "cp932": "お知らせ",
    "gbk": "新闻",
}


@pytest.mark.parametrize("plain_lines", [1, 20_000])
@pytest.mark.parametrize(("codec", "word"), [*((c, "뉴스") for c in UNICODE), *LEGACY.items()])
def test_one_word_after_any_number_of_plain_lines_is_read(codec, word, plain_lines):
    text = "https://a.example/\n" * plain_lines + f"https://b.example/{word}\n"
    assert read_text(text.replace("\n", "\r\n").encode(codec), "seeds", "") == text


@pytest.mark.parametrize("text", ["", "a.example\n\x1a"])
def test_an_empty_file_and_one_with_the_end_mark_of_dos_are_text(text):
    assert read_text(text.encode(), "seeds", "") == text


def test_a_binary_file_is_named_with_the_remedy():
    with pytest.raises(InputError, match="seeds is not plain text but application/pdf; save it"):
        read_text(b"%PDF-1.7\n1 0 obj", "seeds", "save it")
