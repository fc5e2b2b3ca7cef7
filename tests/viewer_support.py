"""Opens reports in headless Chromium."""

import json
import re
import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
_QUIET = ["gpu", "quic", "background-networking", "component-update", "sync"]


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=[f"--disable-{name}" for name in _QUIET])


def settled(page):
    page.wait_for_selector("main[aria-busy=false]")
    return page


@contextmanager
def opened(browser, path, **options):
    """The page at a path. At the end, it must have logged nothing, asked for nothing and opened no dialog."""
    with browser.new_context(**options) as context:
        page, troubles = context.new_page(), []
        page.set_default_timeout(180_000)  # a busy machine is no fault of the page
        page.on("console", lambda message: troubles.append(message.text))
        page.on("pageerror", troubles.append)
        page.on("dialog", lambda dialog: troubles.append(dialog.message) or dialog.dismiss())
        page.on("request", lambda request: request.url == path.as_uri() or troubles.append(request.url))
        page.goto(path.as_uri())
        yield page
        assert troubles == []


def tabs_of(report):
    """What a page would draw."""
    return json.loads(re.search(r'<script id="tabs" type="application/json">(.*?)</script>', report)[1])


def cards_of(report, tab=0, panel=0):
    found = tabs_of(report)[tab]
    return {card["title"]: card for card in [*found["panels"][panel]["cards"], *found["cards"]]}
