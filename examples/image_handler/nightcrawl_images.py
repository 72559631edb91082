"""A content handler that describes an image from its header, without decoding any pixels."""

from io import BytesIO

from PIL import ExifTags, Image

from nightcrawl.plugins import Capture, Content, Quality


class ImageHandler:
    media_types = ("image/*",)

    def __call__(self, capture: Capture) -> Content:
        try:
            with Image.open(BytesIO(capture.body)) as image:
                kind, (width, height) = image.format, image.size
                exif = Image.Exif()
                exif.load(image.info.get("exif", b""))
        except (OSError, Image.DecompressionBombError):
            return Content("", quality=Quality.UNREADABLE)
        caption = exif.get(ExifTags.Base.ImageDescription)
        return Content(
            text=f"{kind} image, {width} × {height}\n{caption or ''}".strip(),
            title=caption,
            metadata={
                "format": kind,
                "width": width,
                "height": height,
                "camera": exif.get(ExifTags.Base.Model),
            },
        )
