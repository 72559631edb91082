"""A file that a command writes appears whole, or not at all."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from nightcrawl.storage.backends.local import sync
from nightcrawl.storage.errors import InputError
from nightcrawl.storage.ids import new_id


@contextmanager
def replacing(output: Path) -> Iterator[Path]:
    """Yield a temporary file to write, which replaces `output` if the block raises nothing."""
    output = output.expanduser()
    if output.is_dir():
        raise InputError(f"{output} is a folder. Name a file to write.")
    if output.exists() and not output.is_file():  # a pipe or a device must not be replaced
        with tempfile.TemporaryDirectory() as folder:
            yield (temporary := Path(folder, "draft"))
            with temporary.open("rb") as source, output.open("wb") as sink:
                shutil.copyfileobj(source, sink)
        return
    target = output.resolve()
    temporary = target.with_name(f".{new_id()}.draft")
    try:
        temporary.touch()
    except OSError as error:
        raise InputError(f"Cannot write {output}: {error.strerror}. Check its folder.") from None
    try:
        yield temporary
        sync(temporary)
        if target.exists():
            shutil.copymode(target, temporary)
        temporary.replace(target)
        with suppress(OSError):  # a folder may be writable and not readable
            sync(target.parent)
    finally:
        temporary.unlink(missing_ok=True)
