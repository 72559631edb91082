"""Map the codes of the fonts Symbol and Wingdings, from Word's Insert Symbol, to Unicode."""

import re

_SYMBOL_FROM_20 = (
    " !∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_"
    "‾αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼"
)
_SYMBOL_FROM_A0 = "€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…⏐⎯↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊〈®©™∑"
_FONTS = {
    "symbol": dict(enumerate(_SYMBOL_FROM_20, 0x20))
    | dict(enumerate(_SYMBOL_FROM_A0, 0xA0))
    | {0xF1: "〉", 0xF2: "∫"},
    # Of the pictures, those that carry meaning: boxes, ticks, arrows, numbers and a few signs.
    "wingdings": dict.fromkeys(b"opqr\xa8", "☐")
    | dict(zip(b"x\xfb\xfc\xfd\xfe", "☒✗✓☒☑", strict=True))
    | dict(zip(b"()*FJKLln\x9f\xa1\xa7\xab\xd8", "☎✆✉☞☺😐☹●■•○▪★➢", strict=True))
    | dict(enumerate("⓪①②③④⑤⑥⑦⑧⑨⑩⓿❶❷❸❹❺❻❼❽❾❿", 0x80))
    | dict(enumerate("←→↑↓↖↗↙↘←→↑↓↖↗↙↘⇦⇨⇧⇩⬄⇳", 0xDF)),
    "wingdings 2": dict(enumerate("✗✓☒☑☒☒", 0x4F)) | {0xA3: "☐"},
}
_PICTURE_FONT = re.compile(r"symbol|w(?:ing|eb)dings(?: \d)?")


def symbol(font: str, code: str) -> str:
    """`code` is hexadecimal, often with F000 added. A symbol with no mapping becomes a space."""
    if not re.fullmatch(r"[0-9A-Fa-f]{1,4}", code):
        return ""
    number, font = int(code, 16), font.lower()
    if _PICTURE_FONT.fullmatch(font):
        return _FONTS.get(font, {}).get(number & 0xFF, " ")
    return chr(number) if chr(number).isprintable() else " "
