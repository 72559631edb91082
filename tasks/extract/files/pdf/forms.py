"""Read the values of a PDF page's form fields and free-text annotations."""

import ctypes
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from pypdfium2 import PdfDocument, PdfPage, raw

from nightcrawl.tasks.extract.files.pdf.layer import Box, TextLayer

_PASSWORD = 1 << 13  # a flag of text fields (ISO 32000, table 228)


class Field(NamedTuple):
    value: str
    box: Box
    name: str = ""  # written before the value if the page has no label for it
    is_box: bool = False  # a check box or a radio button, whose label usually follows it


class Form:
    """Reads form fields page by page, which works even if the PDF's field list is missing."""

    def __init__(self, document: PdfDocument) -> None:
        self._document = document
        self._callbacks = raw.FPDF_FORMFILLINFO(version=2)  # PDFium keeps a pointer to it
        self._handle: Any = None

    def close(self) -> None:
        if self._handle:
            raw.FPDFDOC_ExitFormFillEnvironment(self._handle)

    def fields_of(self, page: PdfPage, layer: TextLayer) -> list[Field]:
        fields, is_loaded = [], False
        for annotation in _annotations(page):
            rect = raw.FS_RECTF()
            raw.FPDFAnnot_GetRect(annotation, rect)
            box = layer.upright(rect.left, rect.bottom, rect.right, rect.top)
            if (kind := raw.FPDFAnnot_GetSubtype(annotation)) == raw.FPDF_ANNOT_FREETEXT:
                typed = _string(raw.FPDFAnnot_GetStringValue, annotation, b"Contents")
                fields.append(Field(typed, box))
            elif kind == raw.FPDF_ANNOT_WIDGET:
                if not is_loaded:
                    self._load(page)
                    is_loaded = True
                fields.append(self._field(annotation, box))
        if is_loaded:
            raw.FORM_OnBeforeClosePage(page, self._handle)
        return [field for field in fields if field.value]

    def _load(self, page: PdfPage) -> None:
        if not self._handle:
            self._handle = raw.FPDFDOC_InitFormFillEnvironment(self._document, self._callbacks)
        raw.FORM_OnAfterLoadPage(page, self._handle)

    def _field(self, annotation: Any, box: Box) -> Field:
        widget = (self._handle, annotation)
        name = _string(raw.FPDFAnnot_GetFormFieldAlternateName, *widget)
        value = _string(raw.FPDFAnnot_GetFormFieldValue, *widget)
        match kind := raw.FPDFAnnot_GetFormFieldType(*widget):
            case raw.FPDF_FORMFIELD_CHECKBOX | raw.FPDF_FORMFIELD_RADIOBUTTON:
                # Some programs set only the appearance state (AS), and some only the value (V).
                keys = [b"AS", b"V"]
                if kind == raw.FPDF_FORMFIELD_RADIOBUTTON:
                    name = _string(raw.FPDFAnnot_GetFormFieldExportValue, *widget)
                    keys = [b"AS"]  # V is the value of the whole radio group.
                states = {_string(raw.FPDFAnnot_GetStringValue, annotation, key) for key in keys}
                is_checked = states - {"", "Off"}
                return Field("[x]" if is_checked else "[ ]", box, name, is_box=True)
            case raw.FPDF_FORMFIELD_COMBOBOX | raw.FPDF_FORMFIELD_LISTBOX:
                # The value may be a code, which the reader sees as its option's label.
                chosen = (
                    _string(raw.FPDFAnnot_GetOptionLabel, *widget, at)
                    for at in range(raw.FPDFAnnot_GetOptionCount(*widget))
                    if raw.FPDFAnnot_IsOptionSelected(*widget, at)
                )
                return Field(", ".join(chosen) or value, box, name)
            case raw.FPDF_FORMFIELD_TEXTFIELD:
                if not raw.FPDFAnnot_GetFormFieldFlags(*widget) & _PASSWORD:
                    return Field(value, box, name)
        return Field("", box)


def _annotations(page: PdfPage) -> Iterator[Any]:
    for at in range(raw.FPDFPage_GetAnnotCount(page)):
        if annotation := raw.FPDFPage_GetAnnot(page, at):
            try:
                if not raw.FPDFAnnot_GetFlags(annotation) & raw.FPDF_ANNOT_FLAG_HIDDEN:
                    yield annotation
            finally:
                raw.FPDFPage_CloseAnnot(annotation)


def _string(getter: Callable[..., int], *arguments: Any) -> str:
    """Call a PDFium getter twice, for the size and then the string. Collapse white space."""
    size = getter(*arguments, None, 0)
    buffer = (ctypes.c_ushort * (size // 2))()
    getter(*arguments, buffer, size)
    return " ".join(bytes(buffer)[:-2].decode("utf-16-le", "replace").split())
