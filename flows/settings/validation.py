"""Check settings, and explain a mistake in the user's own context."""

import difflib
import json
import tomllib
from collections.abc import Mapping
from typing import Any, get_args, get_origin

from pydantic import BaseModel, ValidationError

from nightcrawl.flows.settings.model import Settings
from nightcrawl.storage.errors import InputError


def validate(layers: Mapping[str, Mapping[str, Any]]) -> Settings:
    """Later layers win. Each is named by where it came from."""
    values = {name: value for layer in layers.values() for name, value in layer.items()}
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        problems = []
        for problem in error.errors(include_input=False):
            path = problem["loc"]
            sources = [source for source, layer in layers.items() if path and path[0] in layer]
            where = f"In {sources[-1]}, " if sources else ""
            problems.append(where + _explain(path, problem["type"], problem["msg"]))
        raise InputError("\n".join(dict.fromkeys(problems))) from None


def from_text(name: str, text: str) -> Any:
    """An environment variable's value. A list or a table is written as in TOML or JSON."""
    field = Settings.model_fields.get(name)
    is_table = field and _table_of(field.annotation) and text.startswith("{")
    if is_table or (field and get_origin(field.annotation) is tuple and text.startswith("[")):
        try:
            return tomllib.loads(f"list = {text}")["list"]
        except tomllib.TOMLDecodeError:
            try:
                return json.loads(text)
            except ValueError:
                pass  # a lone pattern, such as [0-9]+
    return text


def _table_of(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_table_of, get_args(annotation))), None)


def _explain(path: tuple[int | str, ...], kind: str, message: str) -> str:
    name = " ".join(f"#{step + 1}" if isinstance(step, int) else step for step in path)
    if kind == "extra_forbidden":
        model: type[BaseModel] = Settings
        for step in path[:-1]:
            if isinstance(step, str) and step in model.model_fields:
                model = _table_of(model.model_fields[step].annotation) or model
        key = str(path[-1])
        if model is not Settings and key in Settings.model_fields:
            return f"{name} is a general setting. Move it above the first [[table]]."
        nearest = difflib.get_close_matches(key.lower(), model.model_fields, 1, 0.5)
        advice = f"Did you mean {nearest[0]}?" if nearest else "See docs/settings.md for them all."
        return f"{name} is not a setting. {advice}"
    message = message.removeprefix("Value error, ").replace("Input should", "it should")
    if kind == "missing":
        return f"{name} is missing."
    return f"{name}: {message.rstrip('.')}." if name else f"{message}."
