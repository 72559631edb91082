"""What a URL's extension says it holds, so that a binary file can be skipped unrequested."""

import re
from urllib.parse import parse_qsl, unquote, urlsplit

_OFFICE = "application/vnd.openxmlformats-officedocument"
_OPEN_DOCUMENT = "application/vnd.oasis.opendocument"
DOCX = f"{_OFFICE}.wordprocessingml.document"
XLSX = f"{_OFFICE}.spreadsheetml.sheet"
PPTX = f"{_OFFICE}.presentationml.presentation"

# A fixed table, as `mimetypes` differs between machines. Endings that also end the names of
# pages (.com, .org, .sh, .pl, .ts, ISAPI's .dll) are left out.
_EXTENSIONS = {
    "image/avif": "avif",
    "image/bmp": "bmp",
    "image/gif": "gif",
    "image/heic": "heic",
    "image/jpeg": "jpg jpeg jpe jfif",
    "image/png": "png",
    "image/svg+xml": "svg svgz",
    "image/tiff": "tif tiff",
    "image/vnd.adobe.photoshop": "psd",
    "image/vnd.microsoft.icon": "ico",
    "image/webp": "webp",
    "audio/aac": "aac",
    "audio/flac": "flac",
    "audio/mp4": "m4a",
    "audio/mpeg": "mp3",
    "audio/ogg": "ogg oga opus",
    "audio/wav": "wav",
    "audio/x-ms-wma": "wma",
    "video/mp4": "mp4 m4v",
    "video/mpeg": "mpg mpeg",
    "video/ogg": "ogv",
    "video/quicktime": "mov",
    "video/webm": "webm",
    "video/x-flv": "flv",
    "video/x-matroska": "mkv",
    "video/x-ms-wmv": "wmv",
    "video/x-msvideo": "avi",
    "font/otf": "otf",
    "font/ttf": "ttf",
    "font/woff": "woff",
    "font/woff2": "woff2",
    "application/vnd.ms-fontobject": "eot",
    "text/css": "css",
    "text/javascript": "js mjs",
    "application/wasm": "wasm",
    "application/gzip": "gz tgz",
    "application/java-archive": "jar",
    "application/vnd.rar": "rar",
    "application/x-7z-compressed": "7z",
    "application/x-bzip2": "bz2",
    "application/x-tar": "tar",
    "application/x-xz": "xz",
    "application/zip": "zip whl",
    "application/zstd": "zst",
    "application/pdf": "pdf",
    "application/epub+zip": "epub",
    "application/postscript": "ps eps",
    "application/rtf": "rtf",
    "application/x-hwp": "hwp hwpx",
    "application/msword": "doc",
    "application/vnd.ms-excel": "xls",
    "application/vnd.ms-powerpoint": "ppt",
    DOCX: "docx",
    XLSX: "xlsx",
    PPTX: "pptx",
    f"{_OPEN_DOCUMENT}.text": "odt",
    f"{_OPEN_DOCUMENT}.spreadsheet": "ods",
    f"{_OPEN_DOCUMENT}.presentation": "odp",
    "application/vnd.android.package-archive": "apk",
    "application/vnd.debian.binary-package": "deb",
    "application/vnd.microsoft.portable-executable": "exe",
    "application/x-shockwave-flash": "swf",
    "application/octet-stream": "bin dmg iso msi rpm",
}
_TYPES = {ending: kind for kind, endings in _EXTENSIONS.items() for ending in endings.split()}
_DOCUMENTS = {
    **{ending: _TYPES[ending] for ending in ("pdf", "docx", "xlsx", "pptx")},
    **dict.fromkeys(("md", "markdown"), "text/markdown"),
    "csv": "text/csv",
    "tsv": "text/tab-separated-values",
    "txt": "text/plain",
}


def document_type(name: str) -> str | None:
    """The media type of a file with this name, if it is one whose text is read."""
    _, dot, extension = name.rpartition(".")
    return _DOCUMENTS.get(extension.lower()) if dot else None


def file_name(url: str) -> str | None:
    """The name of the document at a URL: in its path, or as in `fetch.php?media=wiki:a.csv`."""
    parts = urlsplit(url)
    places = [unquote(parts.path), *(value for _, value in parse_qsl(parts.query))]
    return next(filter(document_type, (re.split("[/:]", place)[-1] for place in places)), None)


def guess_binary_type(url: str) -> str | None:
    """The media type of an absolute URL whose path does not end like a page's."""
    address = url.partition("#")[0].partition("?")[0]
    if address.count("/") < 3:  # a bare host: .zip and .mov are top-level domains
        return None
    _, dot, extension = address.rpartition("/")[2].partition(";")[0].rpartition(".")
    return _TYPES.get(extension.lower()) if dot else None
