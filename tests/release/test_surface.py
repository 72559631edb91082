"""What earlier releases accepted is still accepted. See write_surface.py."""

import dataclasses
import inspect
import json
from importlib import import_module
from importlib.util import find_spec

import pytest

import nightcrawl
from tests.outside import need
from tests.release.harness import RELEASES, crawl_with_defaults, run, snapshot, toml, write_config

SURFACES = {release: snapshot(release, "surface.json") for release in RELEASES}
UNKNOWN = "--no-such-flag"


@pytest.fixture(params=RELEASES)
def surface(request):
    return SURFACES[request.param]


def each(section):
    """Run a test for each `name` in a section, and once for releases that agree `about` it."""
    cases = {
        json.dumps(item): pytest.param(*item, id=f"{release}-{item[0]}")
        for release, surface in SURFACES.items()
        for item in surface.get(section, {}).items()
    }
    return pytest.mark.parametrize(("name", "about"), list(cases.values()))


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


@each("commands")
@pytest.mark.slow
def test_a_command_takes_its_arguments(name, about, tmp_path):
    """The unknown flag keeps the command from running, and must be the only complaint."""
    for line in command_lines(**about):
        complaint = run(tmp_path, name, *line, UNKNOWN, code=2).stderr
        assert complaint.endswith(f"unrecognized arguments: {UNKNOWN}\n"), line


def test_version_and_help(surface, tmp_path):
    assert run(tmp_path, "--version").stdout.startswith("nightcrawl ")
    assert set(surface["commands"]) <= set(run(tmp_path, "--help").stdout.split())


def samples(settings, turn=0):
    """A value for every setting of a table. One that has choices takes them in turn."""
    values = {name: one.get("choices", [one["sample"]]) for name, one in settings.items()}
    return {name: options[turn % len(options)] for name, options in values.items()}


TURNS = max(
    len(about.get("choices", ()))
    for surface in SURFACES.values()
    for table in surface["settings"].values()
    for about in table.values()
)


@pytest.mark.parametrize("turn", range(TURNS))
@pytest.mark.slow
def test_every_setting_is_accepted_in_the_file(surface, turn, tmp_path):
    settings = surface["settings"]
    write_config(tmp_path, {table: samples(own, turn) for table, own in settings.items()})
    seeds = json.loads(run(tmp_path, "seeds", "--json").stdout)
    assert [seed["url"] for seed in seeds] == settings["site"]["seeds"]["sample"]


@each("settings_apart")
@pytest.mark.slow
def test_the_other_settings_are_accepted_one_at_a_time(name, about, tmp_path):
    (tmp_path / "cookies.txt").write_text("# Netscape HTTP Cookie File\n")
    for setting, sample in about.items():
        if setting == "kafka":
            need(find_spec("confluent_kafka"), "the extra [kafka]")
        tables = {"general": {}, "site": {"seeds": ["http://127.0.0.1:9/"]}}
        tables[name] = tables.get(name, {"name": "shop"}) | {setting: sample}
        write_config(tmp_path, tables)
        run(tmp_path, "seeds")


def test_every_general_setting_is_accepted_in_the_environment(surface, tmp_path):
    """As with flags, an unknown name must be the only complaint."""
    env = {
        f"NIGHTCRAWL_{name.upper()}": value if isinstance(value, str) else toml(value)
        for name, value in (samples(surface["settings"]["general"]) | {"no_such_name": 1}).items()
    }
    [complaint] = run(tmp_path, "seeds", code=2, env=env).stderr.splitlines()
    assert "no_such_name" in complaint


@pytest.mark.slow
def test_a_crawl_has_the_same_defaults_and_summary_fields(surface, tmp_path):
    """A run records only the settings that differ from their defaults."""
    summary, recorded = crawl_with_defaults(tmp_path, surface["settings"])
    assert summary["new"] == 1
    kinds = {name: type(value).__name__ for name, value in summary.items()}
    assert {name: kinds.get(name) for name in surface["summary"]} == surface["summary"]
    assert recorded == {
        "general": {"allow_private"},
        "site": {"seeds"},
        "watch": {"name", "listing"},
        "rule": {"name", "when"},
    }


@each("entrypoints")
def test_an_entrypoint_takes_its_parameters(name, about):
    parameters = about["parameters"]
    flow = getattr(import_module("nightcrawl.entrypoints"), name)
    assert flow.name == about["name"]
    defaults = {key: about["default"] for key, about in parameters.items() if "default" in about}
    # A default of None follows the config, and so does a field that is empty or "as configured".
    today = {key: flow.parameters.properties[key].get("default") for key in defaults}
    assert {key: None if one == "as configured" else one for key, one in today.items()} == defaults
    assert set(flow.parameters.required) <= parameters.keys() - defaults.keys()
    given = {key: about["sample"] for key, about in parameters.items()}
    choices = [{key: one} for key, about in parameters.items() for one in about.get("choices", ())]
    for change in ({}, defaults, *choices):
        assert flow.validate_parameters(given | change).items() >= (given | change).items()


@each("imports")
def test_public_names_can_be_imported(name, about):
    found = import_module(name)
    assert [public for public in about if not hasattr(found, public)] == []


@each("functions")
def test_a_function_takes_its_parameters(name, about):
    """Those that may be given by position keep their places, and new ones are optional."""
    now = inspect.signature(getattr(nightcrawl, name)).parameters
    for place, (parameter, kind, default) in enumerate(about):
        assert (now[parameter].kind.name, repr(now[parameter].default)) == (kind, default)
        assert kind != "POSITIONAL_OR_KEYWORD" or list(now)[place] == parameter
    added = now.keys() - {parameter for parameter, *_ in about}
    assert [one for one in added if now[one].default is inspect.Parameter.empty] == []


@each("result_fields")
def test_a_result_has_its_fields(name, about):
    kind = getattr(nightcrawl, name)
    fields = getattr(kind, "_fields", None) or [field.name for field in dataclasses.fields(kind)]
    assert set(about) <= set(fields)


def test_a_handler_can_use_the_same_types(surface):
    plugins = import_module("nightcrawl.plugins")
    for kind, names in surface["plugin_fields"].items():
        made = getattr(plugins, kind)(*names)
        assert [getattr(made, name) for name in names] == names
        assert getattr(plugins, kind)(**{name: name for name in names}) == made
    assert plugins.Content("text").quality == "ok"
    assert {name: plugins.Quality[name] for name in surface["qualities"]} == surface["qualities"]
