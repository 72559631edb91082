"""The SQL prompt."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

from nightcrawl.explore.output.tabular import TEXT_WRITERS
from nightcrawl.explore.output.terminal import complain, counted, fields, moment, plain
from nightcrawl.explore.queries import named, rows
from nightcrawl.explore.statements import execute, is_complete, view_names
from nightcrawl.storage import catalog
from nightcrawl.storage.errors import InputError, NightcrawlError
from nightcrawl.storage.store import Store

_HISTORY_LINES = 2000
_HELP = (
    (".views", "list the views"),
    (".describe VIEW", "list a view's columns"),
    (".format NAME", f"print rows as {', '.join(TEXT_WRITERS)}"),
    (".reload", "see what has been committed since the prompt opened"),
    (".quit", "leave, as Ctrl-D does; Ctrl-C drops a statement or stops a query"),
)
_NAMES = """
SELECT unnest([table_name, column_name]) AS name
FROM duckdb_columns() WHERE schema_name = 'main' AND NOT internal"""
_VIEWS = """
SELECT view_name AS name, coalesce(comment, 'Defined here.') AS comment
FROM duckdb_views() WHERE schema_name = 'main' AND NOT internal ORDER BY view_oid"""


class Prompt:
    def __init__(self, store: Store, format: str, at: datetime | None = None) -> None:
        self._store, self._format, self._at = store, format, at
        self._con = catalog.connect(store, at=at)

    def run(self) -> None:
        place = plain(self._store.location) + (f" as of {moment(self._at)}" if self._at else "")
        print(f"{place}: end a statement with ; or type .views or .help")
        with _line_editing(sorted({row["name"] for row in rows(self._con, _NAMES)})):
            while True:
                try:
                    self._run_line(_read())
                except EOFError:
                    print()
                    return
                except KeyboardInterrupt:
                    print()
                except NightcrawlError as error:
                    complain(str(error))

    def _run_line(self, text: str) -> None:
        match text.rstrip("; \n").split():
            case []:
                pass
            case [".quit" | ".exit" | "\\q" | "quit" | "exit"]:
                raise EOFError
            case [".help" | "\\?" | "help"]:
                print(fields(_HELP))
            case [".views" | ".tables" | "\\d"]:
                print(fields((row["name"], row["comment"]) for row in rows(self._con, _VIEWS)))
            case [".describe" | ".schema" | "\\d", view]:
                self._describe(view)
            case [".format" | ".mode", name] if name in TEXT_WRITERS:
                self._format = name
            case [".reload"]:
                self._con = catalog.connect(self._store, at=self._at)
            case [word, *_] if word.startswith((".", "\\")):
                raise InputError(f"{text.strip()} is not a command. These are:\n{fields(_HELP)}")
            case _:
                if (count := execute(self._con, text, self._format)) is not None:
                    print(f"({counted(count, 'row')})")

    def _describe(self, view: str) -> None:
        if not (columns := rows(self._con, named("columns"), view=view)):
            raise InputError(f"{view} is not a view. Try {', '.join(view_names(self._con))}.")
        print(fields((row["name"], f"{row['type']:<13}  {row['comment']}") for row in columns))


def _read() -> str:
    """One command, or the lines of one statement."""
    text = input("sql> ")
    if text.lstrip().startswith((".", "\\")) or text.strip() in ("", "help", "quit", "exit"):
        return text
    while not is_complete(text.encode(errors="replace").decode()):
        text += "\n" + input("...> ")
    return text


@contextmanager
def _line_editing(names: list[str]) -> Iterator[None]:
    """History that lasts, and Tab for the names of views and columns."""
    try:
        import readline
    except ImportError:  # Windows has none
        yield
        return

    def complete(start: str, number: int) -> str | None:
        found = [name for name in names if name.startswith(start.lower())]
        return found[number] if number < len(found) else None

    state = Path(os.environ.get("XDG_STATE_HOME") or "~/.local/state").expanduser()
    history = state / "nightcrawl" / "sql_history"
    readline.set_completer(complete)
    readline.set_completer_delims(readline.get_completer_delims() + ".")
    editline = "libedit" in (readline.__doc__ or "")
    readline.parse_and_bind("bind ^I rl_complete" if editline else "tab: complete")
    readline.set_history_length(_HISTORY_LINES)
    with suppress(OSError):
        readline.read_history_file(history)
    try:
        yield
    finally:
        with suppress(OSError):
            history.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            readline.write_history_file(history)
