"""What the first release (e6f4417) accepted is still accepted. See write_surface.py."""

import json
from importlib import import_module

import pytest

from tests.release.harness import crawl_with_defaults, run, snapshot, toml, write_config

RELEASED = snapshot("surface.json")
SETTINGS = RELEASED["settings"]
UNKNOWN = "--no-such-flag"


def command_lines(flags, positionals):
    """Few lines that between them use every flag, choice and positional argument."""
    together, apart = [], []
    for flag, about in flags.items():
        # With `=`, a flag that no longer takes a value cannot pass it off as a positional.
        words = [f"{flag}={value}" for value in about.get("choices", ["1"])]
        (apart if about.get("exclusive") else together).extend(words if about["arity"] else [flag])
    required = ["word" for about in positionals if about["arity"] == 1]
    fullest = [
        word
        for about in positionals
        for word in about.get("choices", ["word"])[:1] * (2 if about["arity"] == "*" else 1)
    ]
    lines = [fullest + together, required, *([*required, flag] for flag in apart)]
    return lines + [[choice] for about in positionals for choice in about.get("choices", ())]


@pytest.mark.parametrize("command", RELEASED["commands"])
def test_a_command_takes_its_arguments(command, tmp_path):
    """The unknown flag keeps the command from running, and must be the only complaint."""
    for line in command_lines(**RELEASED["commands"][command]):
        complaint = run(tmp_path, command, *line, UNKNOWN, code=2).stderr
        assert complaint.endswith(f"unrecognized arguments: {UNKNOWN}\n"), line


def test_version_and_help(tmp_path):
    assert run(tmp_path, "--version").stdout.startswith("nightcrawl ")
    assert set(RELEASED["commands"]) <= set(run(tmp_path, "--help").stdout.split())


def samples(table, turn=0):
    """A value for every setting of a table. One that has choices takes them in turn."""
    values = {name: one.get("choices", [one["sample"]]) for name, one in SETTINGS[table].items()}
    return {name: options[turn % len(options)] for name, options in values.items()}


TURNS = max(len(about.get("choices", ())) for one in SETTINGS.values() for about in one.values())


@pytest.mark.parametrize("turn", range(TURNS))
def test_every_setting_is_accepted_in_the_file(turn, tmp_path):
    write_config(tmp_path, {table: samples(table, turn) for table in SETTINGS})
    seeds = json.loads(run(tmp_path, "seeds", "--json").stdout)
    assert [seed["url"] for seed in seeds] == SETTINGS["site"]["seeds"]["sample"]


def test_every_general_setting_is_accepted_in_the_environment(tmp_path):
    """As with flags, an unknown name must be the only complaint."""
    env = {
        f"NIGHTCRAWL_{name.upper()}": value if isinstance(value, str) else toml(value)
        for name, value in (samples("general") | {"no_such_name": 1}).items()
    }
    [complaint] = run(tmp_path, "seeds", code=2, env=env).stderr.splitlines()
    assert "no_such_name" in complaint


@pytest.mark.slow
def test_a_crawl_has_the_same_defaults_and_summary_fields(tmp_path):
    """A run records only the settings that differ from their defaults."""
    summary, recorded = crawl_with_defaults(tmp_path, SETTINGS)
    assert summary["new"] == 1
    kinds = {name: type(value).__name__ for name, value in summary.items()}
    assert {name: kinds.get(name) for name in RELEASED["summary"]} == RELEASED["summary"]
    assert recorded == {
        "general": {"allow_private"},
        "site": {"seeds"},
        "watch": {"name", "listing"},
        "rule": {"name", "when"},
    }


@pytest.mark.parametrize("name", RELEASED["entrypoints"])
def test_an_entrypoint_takes_its_parameters(name):
    released = RELEASED["entrypoints"][name]
    parameters = released["parameters"]
    flow = getattr(import_module("nightcrawl.entrypoints"), name)
    assert flow.name == released["name"]
    defaults = {key: about["default"] for key, about in parameters.items() if "default" in about}
    assert {key: flow.parameters.properties[key]["default"] for key in defaults} == defaults
    assert set(flow.parameters.required) <= parameters.keys() - defaults.keys()
    given = {key: about["sample"] for key, about in parameters.items()}
    choices = [{key: one} for key, about in parameters.items() for one in about.get("choices", ())]
    for change in ({}, defaults, *choices):
        assert flow.validate_parameters(given | change).items() >= (given | change).items()


@pytest.mark.parametrize("module", RELEASED["imports"])
def test_public_names_can_be_imported(module):
    found = import_module(module)
    assert [name for name in RELEASED["imports"][module] if not hasattr(found, name)] == []


def test_a_handler_can_use_the_same_types():
    plugins = import_module("nightcrawl.plugins")
    for kind, names in RELEASED["plugin_fields"].items():
        made = getattr(plugins, kind)(*names)
        assert [getattr(made, name) for name in names] == names
        assert getattr(plugins, kind)(**{name: name for name in names}) == made
    assert plugins.Content("text").quality == "ok"
    assert {name: plugins.Quality[name] for name in RELEASED["qualities"]} == RELEASED["qualities"]
