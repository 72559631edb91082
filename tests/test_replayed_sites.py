"""Documentation sites look the same in ReplayWeb.page as they did live, and lack nothing."""

import io
import re

import numpy as np
import pytest
from PIL import Image

from nightcrawl.cli import main
from tests.generators import build
from tests.mockserver import Server
from tests.replay import SCREEN, ReplayWebPage, export_warc, files_in, sealed_chromium

pytestmark = pytest.mark.slow

ELSEWHERE = r"^(?!http://127\.0\.0\.1:)"  # MathJax and an emoji come from a CDN
MOST_DIFFERING = 0.0002  # of a screenshot's pixels


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    return tmp_path_factory.mktemp("sites")


def screenshots(page, frame, folder, label):
    """Of the home page, and of the guide after a click on its link. They are kept in `folder`."""

    def take(name):
        frame.wait_for_load_state()
        frame.evaluate("document.fonts.ready.then(() => null)")
        page.mouse.move(0, SCREEN["height"] - 1)
        page.wait_for_timeout(700)  # for what scripts load and draw after the load event
        shot = page.screenshot(path=folder / f"{name}-{label}.png", animations="disabled")
        return np.asarray(Image.open(io.BytesIO(shot)).convert("RGB"), int)

    home = take("home")
    frame.get_by_role("link", name="Field guide").filter(visible=True).first.click()
    frame.get_by_text("Each gauge has a name and a depth.").first.wait_for()
    return home, take("guide")


@pytest.mark.parametrize(
    ("name", "render", "format"),
    [
        ("mkdocs", "never", "wacz"),
        ("sphinx_rtd_theme", "never", "warc.gz"),
        ("vitepress", "never", "wacz"),
        ("vitepress", "always", "wacz"),
    ],
)
def test_a_site_replays_as_it_looked(crawler, folders, tmp_path, name, render, format):
    built, archive = folders / name, tmp_path / f"site.{format}"
    if not built.exists():
        build(name, folders / f"{name}-source", built)
    with Server() as site:
        site.fallback = files_in(built)
        options = {"requisites": True, "render": render, "extract": False, "workers": 1}
        crawler(site.url("/"), exclude=[ELSEWHERE], **options)
        fonts = {path.rpartition("/")[2] for path in site.paths() if path.endswith(".woff2")}
        with sealed_chromium() as chromium:
            page = chromium.new_page(viewport=SCREEN)
            page.goto(site.url("/"))
            live = screenshots(page, page.main_frame, tmp_path, "live")
    if format == "wacz":
        assert main(["export", "--store", str(crawler.store), "-o", str(archive)]) == 0
    else:
        export_warc(crawler.store, archive)

    with sealed_chromium() as chromium, ReplayWebPage(chromium, archive) as replay:
        replayed = screenshots(replay.page, replay.show(site.url("/")), tmp_path, "replayed")

    assert {url for url in replay.missing if not re.match(ELSEWHERE, url)} == set()
    if name == "vitepress":
        assert len(fonts) == len(list(built.rglob("*.woff2"))) == 14
    for before, after in zip(live, replayed, strict=True):
        assert (abs(before - after).max(axis=2) > 32).mean() <= MOST_DIFFERING, tmp_path
