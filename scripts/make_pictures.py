"""Draw docs/images/demo.png and web.png from the demo scene. Needs the [dev] extra and Chromium."""

import shutil
from pathlib import Path

import numpy as np
import soundfile
from playwright.sync_api import sync_playwright

from hearward import Locator, demo
from hearward.cli.demo import command
from hearward.live.stream import Source
from hearward.web.feed import Feed
from hearward.web.server import serve

IMAGES = Path(__file__).parents[1] / "docs" / "images"
# In the scene's fourth round, while two talk at once.
ROUNDS, INTO_S = 3, 3.0

command(IMAGES / "demo.png")
scene, rate = soundfile.read(demo.AUDIO)
audio = np.vstack([*[scene] * ROUNDS, scene[: round(INTO_S * rate)]])
locator = Locator(demo.array(), rate)
feed = Feed(Source(demo.NAME, rate, scene.shape[1], iter(())), locator)
feed.write(locator.push(audio))
feed.meter(audio[-1024:])
with sync_playwright() as playwright, serve(feed, "127.0.0.1", 0) as url:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": 1120, "height": 850}, color_scheme="dark")
    page.goto(url)
    page.wait_for_selector("tr.speaking")
    page.screenshot(path=IMAGES / "web.png")
    browser.close()
