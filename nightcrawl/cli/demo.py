"""nightcrawl demo"""

import argparse

DEFAULT_STORE = "nightcrawl-demo"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        f"The demo's store is ./{DEFAULT_STORE} unless --store names a new folder. "
        "It reads no config file and no NIGHTCRAWL_* variable."
    )


def run(args: argparse.Namespace) -> None:
    from nightcrawl.demo.folder import claim
    from nightcrawl.demo.run import run_demo

    place = args.store or DEFAULT_STORE
    run_demo(claim(place), place)
