"""Have LibreOffice or Chromium write a file."""

import os
import shutil
import subprocess

from tests.outside import need

_PREFIXES = {
    **{name: name for name in ("office", "style", "text", "table", "form", "presentation")},
    "draw": "drawing",
    "number": "datastyle",
    "chart": "chart",
    "fo": "xsl-fo-compatible",
    "svg": "svg-compatible",
}
_SEALED = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
)


def open_document(path, kind, body, styles=""):
    """Write a flat OpenDocument file. `kind` is text, spreadsheet or presentation."""
    names = " ".join(
        f'xmlns:{prefix}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for prefix, name in _PREFIXES.items()
    )
    path.write_text(
        f'<?xml version="1.0" encoding="UTF-8"?><office:document {names} office:version="1.2" '
        f'office:mimetype="application/vnd.oasis.opendocument.{kind}">{styles}'
        f"<office:body><office:{kind}>{body}</office:{kind}></office:body></office:document>",
        encoding="utf-8",
    )
    return path


def converted(path, target):
    """`target` is an extension, with the name and options of a filter after colons if need be."""
    program = need(shutil.which("soffice"), "LibreOffice")
    profile = f"-env:UserInstallation={(path.parent / 'profile').as_uri()}"
    command = [program, profile, "--headless", "--convert-to", target, path.name]
    subprocess.run(command, cwd=path.parent, check=True, capture_output=True, timeout=180)
    return path.with_suffix(f".{target.partition(':')[0]}")


def printed(folder, html):
    """With the browser's own header and footer: the date, the title, the URL and the page."""
    program = need(shutil.which("chromium"), "Chromium")
    (page := folder / "page.html").write_text(f"<meta charset=utf-8>{html}", encoding="utf-8")
    command = [program, *_SEALED, f"--user-data-dir={folder / 'browser'}"]
    command += ["--no-sandbox"] * (os.geteuid() == 0)
    command += [f"--print-to-pdf={folder / 'page.pdf'}", page.as_uri()]
    subprocess.run(command, check=True, capture_output=True, timeout=180)
    return folder / "page.pdf"
