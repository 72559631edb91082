"""Read the custom `fields` of a `[[site]]`. Their selectors apply to the whole page."""

import json
from collections.abc import Iterable

from nightcrawl.tasks.extract.content import Capture
from nightcrawl.tasks.extract.handlers import as_json
from nightcrawl.tasks.web.charset import decode
from nightcrawl.tasks.web.content_type import HTML_TYPES


def read_fields(capture: Capture, fields: Iterable[tuple[str, str]]) -> str | None:
    """Return a JSON object, with null for each selector that matches nothing."""
    if not fields or not (capture.media_type in HTML_TYPES or capture.media_type.endswith("json")):
        return None
    from nightcrawl.tasks.web.selector import root_of, selector  # late, as it loads pydantic

    root = root_of(decode(capture.body, capture.content_type)[0])
    values = {name: selector(written).first(root) for name, written in fields}
    return json.dumps(as_json(values), ensure_ascii=False)
