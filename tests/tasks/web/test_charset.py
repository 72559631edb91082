import codecs

import pytest
import webencodings
from hypothesis import given, settings
from hypothesis import strategies as st

from nightcrawl.tasks.web.charset import decode

KOREAN = "똠방각하는 오늘 아침 서울에서 새로운 정책을 발표했습니다. 시민들은 환영했습니다."
JAPANESE = "今日は東京で新しい政策が発表されました。市民はこれを歓迎しています。"
CHINESE = "今天上午，政府在北京发布了一项新的政策，市民们对此表示欢迎。"
TRADITIONAL = "今天上午，政府在臺北發布了一項新的政策，市民們對此表示歡迎。"
RUSSIAN = "Сегодня утром правительство объявило о новой политике, и жители её поддержали."
FRENCH = "Le café où l’été dernier nous avons déjeuné coûte déjà 5 €."
OTHER_SCRIPTS = [
    (KOREAN, "cp949"),
    (JAPANESE, "cp932"),
    (JAPANESE, "euc_jp"),
    (JAPANESE, "iso2022_jp"),
    (CHINESE, "gbk"),
    (TRADITIONAL, "big5"),
    (RUSSIAN, "cp1251"),
    (RUSSIAN, "koi8_r"),
    ("Σήμερα το πρωί η κυβέρνηση ανακοίνωσε μια νέα πολιτική για την παιδεία.", "cp1253"),
    ("أعلنت الحكومة صباح اليوم عن سياسة جديدة للتعليم في المدارس.", "cp1256"),
    ("เช้าวันนี้รัฐบาลได้ประกาศนโยบายใหม่เกี่ยวกับการศึกษา", "cp874"),
    (KOREAN, "utf-8"),
    (FRENCH, "utf-8"),
    (FRENCH, "cp1252"),
    (KOREAN, "utf-16-le"),
    (FRENCH, "utf-16-be"),
]
NOT_SINGLE_BYTE = {"utf-8", "utf-16le", "utf-16be", "replacement", "x-user-defined", "gb18030"}
NOT_SINGLE_BYTE |= {"gbk", "big5", "euc-jp", "iso-2022-jp", "shift_jis", "euc-kr"}


def page(text: str, head: str = "") -> str:
    return f"<html><head>{head}</head><body><p>{text}</p></body></html>"


@pytest.mark.parametrize("label", [None, "utf-8", "iso-8859-1", "visual", "utf-16"])
@pytest.mark.parametrize(("text", "codec"), OTHER_SCRIPTS)
def test_a_missing_or_wrong_label_is_overcome(text: str, codec: str, label: str | None) -> None:
    content_type = f"text/html; charset={label}" if label else None
    assert decode(page(text).encode(codec), content_type)[0] == page(text)


def test_every_single_byte_label_is_obeyed() -> None:
    for label, name in webencodings.LABELS.items():
        if name not in NOT_SINGLE_BYTE and label != "visual":
            codec = webencodings.lookup(label).codec_info.name
            text = " ".join(bytes(range(0xA1, 0x100)).decode(codec, "ignore"))
            assert decode(text.encode(codec), f"text/html;charset={label}") == (text, codec), label


@pytest.mark.parametrize(
    ("label", "codec", "text"),
    [
        ("EUC-KR", "cp949", "똠"),
        ("windows-949", "cp949", "똠"),
        ("Shift_JIS", "cp932", "①髙"),
        ("gb2312", "gb18030", "镕𠀀"),
        ("gbk", "gbk", "模式"),  # These bytes are also valid UTF-8.
        ("big5", "big5hkscs", "嘅"),
        ("iso-2022-kr", "iso2022_kr", "한국"),
        ("latin1", "cp1252", "“größer”"),
        ("latin1", "cp1252", "café"),
    ],
)
def test_a_label_means_what_the_web_means(label: str, codec: str, text: str) -> None:
    assert decode(text.encode(codec), f'text/plain; Charset="{label}"')[0] == text


@pytest.mark.parametrize(
    "head",
    [
        "<!-- <meta charset=koi8-r> --><META CHARSET='iso-8859-15'>",
        '<meta http-equiv="Content-Type" content="text/html; charset=iso-8859-15">',
        '<?xml version="1.0" encoding="ISO-8859-15"?>',
    ],
)
def test_a_declaration_follows_the_header(head: str) -> None:
    body = page("5 €", head).encode("iso8859-15")
    assert decode(body, "text/html; charset=visual") == (page("5 €", head), "iso8859-15")
    assert decode(body, "text/html; charset=koi8-r")[1] == "koi8-r"
    assert decode(body, "text/plain", html=False)[1] != "iso8859-15"


def test_a_byte_order_mark_wins_and_is_dropped() -> None:
    assert decode("é".encode("utf-8-sig"), "text/html; charset=gbk") == ("é", "utf-8")
    assert decode("한".encode("utf-16"), "text/html; charset=utf-8")[0] == "한"


def test_ascii_keeps_its_label_for_the_sake_of_links() -> None:
    assert decode(b"<a href='?q=&#20013;'>", "text/html; charset=gbk")[1] == "gb18030"


@pytest.mark.parametrize(("label", "codec"), [("utf-8", "utf-8"), ("euc-kr", "cp949")])
def test_a_stray_byte_and_a_cut_off_end_cost_a_character_each(label: str, codec: str) -> None:
    body = (KOREAN * 2).encode(codec) + b"\xff " + "끝".encode(codec)[:-1]
    assert decode(body, f"text/html; charset={label}") == (KOREAN * 2 + "\ufffd \ufffd", codec)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.binary(max_size=60), st.sampled_from(sorted(webencodings.LABELS)))
def test_any_bytes_give_storable_text_and_a_real_codec(body: bytes, label: str) -> None:
    text, codec = decode(body, f"text/html; charset={label}")
    assert text.encode().decode() == text
    assert codecs.lookup(codec)
