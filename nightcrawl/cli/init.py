"""nightcrawl init"""

import argparse
import json
import tomllib
import warnings
from pathlib import Path

from nightcrawl.explore.output.terminal import plain
from nightcrawl.flows.settings.sources import DEFAULT_CONFIG, config_path, load_settings
from nightcrawl.storage.errors import InputError

_GENERAL = """\
# Every run reads this file afresh. Restart `nightcrawl serve` after changing a schedule.

store = {store}  # a folder, relative to this file, or an s3:// URL
{contact}  # tells site owners how to reach you
# delay = 1  # seconds between requests to a host

timezone = {timezone}
nightly_cron = "0 2 * * *"  # minute, hour, day, month, weekday
nightly_max_time = "4h"  # what is left waits for the next night

# One [[site]] table for each site. General settings go above the first.
"""
_SITE = "[[site]]\nseeds = [{seed}]\n"
_SITE_OPTIONS = """\
# scope = "prefix"  # stay in the seed's folder; or host (the default), domain or any
# exclude = ['/tag/', '\\?sort=']  # regular expressions
# max_pages = 5000  # page requests a run
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("urls", nargs="*", metavar="URL", help="the sites to crawl every night")
    parser.add_argument("--contact", metavar="URL", help="where site owners can reach you")
    parser.add_argument(
        "--prefect-yaml", action="store_true", help="write a prefect.yaml, for `prefect deploy`"
    )


def run(args: argparse.Namespace) -> None:
    if not (args.urls or args.prefect_yaml):
        raise InputError("Name the sites to crawl, as in `nightcrawl init example.com`.")
    config = config_path(args.config) or Path(DEFAULT_CONFIG).absolute()
    yaml = config.with_name("prefect.yaml")
    for path, wanted in ((config, args.urls), (yaml, args.prefect_yaml)):
        if wanted and path.exists():
            raise InputError(f"{path} exists already. Edit it, or move it away first.")
    if args.prefect_yaml and config.name != DEFAULT_CONFIG:
        raise InputError(f"Runs deployed by prefect.yaml read {DEFAULT_CONFIG}; use that name.")
    if args.urls:
        _create(config, _config_text(args, config.parent))
    if args.prefect_yaml:
        from nightcrawl.flows.runtime.service.plan import prefect_yaml

        _create(yaml, prefect_yaml(load_settings({}, args.config)))
        print("The commands that deploy it are in its first lines.")
    else:
        flag = f" --config {plain(args.config)}" if args.config else ""
        print(f"`nightcrawl serve{flag}` crawls every night; `nightcrawl crawl{flag}` does so now.")


def _config_text(args: argparse.Namespace, folder: Path) -> str:
    from nightcrawl.flows.settings.validation import validate
    from nightcrawl.tasks.frontier.seeds.files import parse_seed

    store = args.store or "crawl"
    if args.store and "://" not in store and folder != Path.cwd():
        store = str(Path(store).expanduser().absolute())
    contact = f"contact = {_quoted(args.contact or 'https://example.org/about-our-crawler')}"
    general = _GENERAL.format(
        store=_quoted(store),
        contact=contact if args.contact else f"# {contact}",
        timezone=_quoted(_local_zone()),
    )
    sites = [_SITE.format(seed=_quoted(seed)) for seed in dict.fromkeys(map(parse_seed, args.urls))]
    text = general + "\n".join([sites[0] + _SITE_OPTIONS, *sites[1:]])
    validate({"the command": tomllib.loads(text)})
    return text


def _quoted(text: str) -> str:
    if not text.isprintable():
        raise InputError(f"{text!r} holds a character that cannot be printed; remove it.")
    return json.dumps(text, ensure_ascii=False)


def _local_zone() -> str:
    from tzlocal import get_localzone_name

    try:
        with warnings.catch_warnings(action="ignore"):
            return get_localzone_name() or "UTC"
    except (LookupError, ValueError, OSError):
        return "UTC"


def _create(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("x", encoding="utf-8") as file:
        file.write(text)
    print(f"Wrote {plain(path)}.")
