"""The working files of a lease, a batch or a waiting run: plans, flags, progress and results."""

import json
import re
import tempfile
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from nightcrawl.storage.backends.files import Files, read_chunks
from nightcrawl.storage.ids import ID

# A working file's name begins with its owner's id, or has an ending that no other program uses.
WORKING_FILE = re.compile(rf"{ID}\.[\w-]+|\w+\.(plan|\d+-extracted)")


@dataclass(frozen=True, slots=True)
class Scratch:
    """The files `<folder>/<owner>.<name>`. No manifest lists them."""

    files: Files
    folder: str
    owner: str

    @classmethod
    def all(cls, files: Files, folder: str) -> list["Scratch"]:
        """Every owner with a file in `folder`, oldest first."""
        names = (path.removeprefix(f"{folder}/") for path in files.list(folder))
        owners = {name.partition(".")[0] for name in names if WORKING_FILE.fullmatch(name)}
        return [cls(files, folder, owner) for owner in sorted(owners)]

    def claim(self, name: str) -> bool:
        return self.files.put_if_absent(self._path(name), b"")

    def has(self, name: str) -> bool:
        return self.files.exists(self._path(name))

    def put(self, name: str, value: Any) -> None:
        self.files.put(self._path(name), json.dumps(value).encode())

    def get(self, name: str) -> Any:
        """The value, or None if it is missing or a crash left it unfinished."""
        try:
            return json.loads(self.files.read(self._path(name)))
        except (FileNotFoundError, ValueError):
            return None

    def put_table(self, name: str, rows: pa.Table) -> None:
        self.files.put(self._path(name), pack(rows))

    def get_table(self, name: str) -> pa.Table:
        return unpack(self.files.read(self._path(name)))

    def put_mappable(self, name: str, rows: pa.Table) -> None:
        with (
            self.files.create(self._path(name)) as file,
            pa.ipc.new_stream(file, rows.schema) as stream,
        ):
            stream.write(rows)

    def map_table(self, name: str) -> pa.Table:
        """What `put_mappable` wrote. Only the parts that are used take memory."""
        if folder := self.files.folder:
            return pa.ipc.open_stream(pa.memory_map(str(folder / self._path(name)))).read_all()
        with tempfile.NamedTemporaryFile() as copy:
            copy.writelines(read_chunks(self.files, self._path(name)))
            copy.flush()
            return pa.ipc.open_stream(pa.memory_map(copy.name)).read_all()

    def delete(self, name: str) -> None:
        self.files.delete(self._path(name))

    def clear(self) -> None:
        for path in self.files.list(self.folder):
            if path.startswith(self._path("")):
                self.files.delete(path)

    def _path(self, name: str) -> str:
        return f"{self.folder}/{self.owner}.{name}"


def pack(rows: pa.Table) -> bytes:
    data = pa.BufferOutputStream()
    options = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
    with pa.ipc.new_stream(data, rows.schema, options=options) as stream:
        stream.write(rows)
    return bytes(data.getvalue())


def unpack(data: bytes) -> pa.Table:
    return pa.ipc.open_stream(data).read_all()
