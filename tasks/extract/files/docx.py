"""The handler for DOCX. mammoth makes HTML of it, with tracked changes accepted."""

import re

import mammoth
from lxml import etree

from nightcrawl.tasks.extract.content import Capture, Content
from nightcrawl.tasks.extract.files import markup
from nightcrawl.tasks.extract.files.numbering import Numbering, W
from nightcrawl.tasks.extract.files.office import Parts, RefusedError, pack, parse_xml, read_office
from nightcrawl.tasks.extract.html.tree import Element

_MAX_XML = 20_000_000
_MAX_ELEMENTS = 300_000  # mammoth spends some 60 µs and 1 KB on each
_LOOKS = ("b", "bCs", "i", "iCs", "rFonts", "sz", "szCs", "color", "lang", "spacing", "ind", "jc")
_UNUSED = [W + tag for tag in (*_LOOKS, "proofErr", "tcBorders", "tcMar", "tcW", "shd", "sectPr")]
_M = "{http://schemas.openxmlformats.org/officeDocument/2006/math}"
_TEXT_PART = re.compile(r"word/(?:document\d*|footnotes|endnotes)\.xml")
_STYLES = """
p[style-name='Title'] => h1:fresh
p[style-name='Quote'] => blockquote > p:fresh
p[style-name='Source Code'] => pre:separator('\\n')
p[style-name='HTML Preformatted'] => pre:separator('\\n')
"""
_LABEL_END = "\ufdd0"  # a non-character, which carries a paragraph's number through mammoth
_FORMULAS = {
    "f": "{num}/{den}",
    "sSup": "{e}^{sup}",
    "sSub": "{e}_{sub}",
    "sSubSup": "{e}_{sub}^{sup}",
    "rad": "{deg}√{e}",
    "limLow": "{e}_{lim}",
    "func": "{fName} {e}",
}


def read_docx(capture: Capture) -> Content:
    def read(parts: Parts) -> Content:
        numbering = Numbering(parts.get("word/numbering.xml"), parts.get("word/styles.xml"))
        for name in filter(_TEXT_PART.fullmatch, parts):
            parts[name] = _spell_out(parts[name], numbering)
        html = mammoth.convert_to_html(
            pack(parts),
            style_map=_STYLES,
            include_embedded_style_map=False,
            convert_image=mammoth.images.img_element(lambda _: {}),
        )
        root = markup.parse_html(html.value)
        for link in root.xpath("//a[starts-with(@href, '#') and contains(@href, 'note-ref-')]"):
            link.text = None  # the arrow back from a note
        _place_labels(root)
        return markup.write(root, capture)

    return read_office(capture, _MAX_XML, read)


def _spell_out(part: bytes, numbering: Numbering) -> bytes:
    """mammoth drops formulas, shows hidden text, and counts every list from 1."""
    root = parse_xml(part)
    etree.strip_elements(root, *_UNUSED)
    if root.xpath("count(//*)") > _MAX_ELEMENTS:
        raise RefusedError(f"the file's text has more than {_MAX_ELEMENTS:,} XML elements")
    for formula in list(root.iter(f"{_M}oMath")):
        _become_run(formula, _linear(formula))
    etree.strip_tags(root, f"{_M}oMathPara", f"{W}moveTo")
    etree.strip_elements(root, f"{W}moveFrom")
    for hidden in root.findall(f".//{W}r/{W}rPr/{W}vanish"):
        if hidden.get(f"{W}val") not in ("0", "false", "off"):
            hidden.getparent().getparent().clear()
    for paragraph in list(root.iter(f"{W}p")):
        if label := numbering.next_label(paragraph):
            paragraph.insert(1, run := paragraph.makeelement(f"{W}r"))
            _become_run(run, label + _LABEL_END)
    return bytes(etree.tostring(root))


def _become_run(element: etree._Element, text: str) -> None:
    element.clear()
    element.tag = f"{W}r"
    etree.SubElement(element, f"{W}t").text = text


def _linear(node: etree._Element) -> str:
    """A formula on one line: (a+b)/2, x^2."""
    kind = etree.QName(node).localname
    if kind == "t":
        return node.text or ""
    if kind == "del":
        return ""
    children = [
        (name, _linear(child))
        for child in node.iterchildren(etree.Element)
        if not (name := etree.QName(child).localname).endswith("Pr")
    ]
    terms = dict.fromkeys(("num", "den", "e", "sub", "sup", "deg", "lim", "fName"), "")
    terms |= {name: _term(text) for name, text in children}

    def sign(name: str, default: str) -> str:
        given = node.find(f"{_M}{kind}Pr/{_M}{name}")
        return default if given is None else str(given.get(f"{_M}val", ""))

    texts = [text for _, text in children]
    match kind:
        case "d":
            return sign("begChr", "(") + sign("sepChr", "|").join(texts) + sign("endChr", ")")
        case "nary":
            limits = (f"{mark}{terms[n]}" for mark, n in (("_", "sub"), ("^", "sup")) if terms[n])
            return f"{sign('chr', '∫')}{''.join(limits)} {terms['e']}"
        case "acc":
            return terms["e"] + sign("chr", "\u0302")
        case "m" | "mr" | "eqArr":
            return (", " if kind == "mr" else "; ").join(texts)
    return f" {_FORMULAS[kind].format_map(terms)} " if kind in _FORMULAS else "".join(texts)


def _term(text: str) -> str:
    text = text.strip()
    return text if re.fullmatch(r"[\d.]*|[^\W\d]+|\([^()]*\)", text) else f"({text})"


def _place_labels(root: Element) -> None:
    """A plain `3.` becomes its item's number. Any other label, such as `2.1` or `(a)`, is text."""
    for text in root.xpath(f"//text()[contains(., '{_LABEL_END}')]"):
        holder = text.getparent()
        label, _, rest = text.partition(_LABEL_END)
        is_item = holder.tag == "li" and text.is_text
        if is_item and re.fullmatch(r"[1-9]\d{0,5}\.", label):
            holder.set("value", label[:-1])
            holder.text = rest
            continue
        setattr(holder, "text" if text.is_text else "tail", text.replace(_LABEL_END, " "))
        if is_item:
            holder.getparent().tag = "ul"
