"""Small PDFs, written out by hand so that a test shows what is in them."""

from nightcrawl.tasks.extract.content import Capture
from nightcrawl.tasks.extract.handlers import read


def lines(texts, *, x=50, y=700, size=12):
    shown = " ".join(f"({text}) Tj T*" for text in texts)
    return f"BT /F1 {size} Tf 14 TL {x} {y} Td {shown} ET "


def stream(data):
    return f"<< /Length {len(data)} >>\nstream\n{data}\nendstream"


def pdf(*pages, characters=None, annotations=(), has_form=True, turn=""):
    """`characters` is what the font says that each of its codes stands for.

    `annotations` are on the first page, as objects 6 and up. `turn` is added to each page.
    """
    mapped = (characters or {}).items()
    pairs = "".join(f"<{code:02x}> <{text.encode('utf-16-be').hex()}>\n" for code, text in mapped)
    first = 6 + len(annotations)
    fields = " ".join(f"{n} 0 R" for n in range(6, first))
    objects = [
        f"<< /Type /Catalog /Pages 2 0 R {f'/AcroForm << /Fields [{fields}] >>' * has_form} >>",
        f"<< /Type /Pages /Count {len(pages)} /MediaBox [0 0 600 800] "
        f"/Kids [{' '.join(f'{first + 2 * n} 0 R' for n in range(len(pages)))}] >>",
        f"<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica {pairs and '/ToUnicode 5 0 R'} >>",
        "<< /Title (Minutes) /Author (Ann) /CreationDate (D:20240309120000+02'00') "
        "/ModDate (D:20240420) >>",
        stream(f"begincmap {len(mapped)} beginbfchar\n{pairs}endbfchar endcmap"),
        *annotations,
    ]
    for number, page in enumerate(pages):
        objects += [
            f"<< /Type /Page /Parent 2 0 R /Contents {len(objects) + 2} 0 R {turn} "
            f"/Annots [{'' if number else fields}] /Resources << /Font << /F1 3 0 R >> >> >>",
            stream(page),
        ]
    body = "".join(f"{n} 0 obj\n{each}\nendobj\n" for n, each in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer << /Root 1 0 R /Info 4 0 R >>\n%%EOF".encode()


def extract(body):
    return read(Capture("http://a.test/", "application/pdf", None, body))
