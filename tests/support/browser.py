"""A real Chromium, and what every page must get right."""

import os
import shutil
import subprocess

WIDE, NARROW = {"width": 1280, "height": 800}, {"width": 360, "height": 740}
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
_WCAG = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"]


def chromium():
    """The one on PATH. As root on Debian, it is installed if it is missing."""

    def on_path():
        return next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)

    if not on_path() and shutil.which("apt-get") and os.geteuid() == 0:
        subprocess.run(["apt-get", "update", "-qq"], check=True, timeout=300)
        wanted = ["--no-install-recommends", "chromium", "fonts-liberation"]
        subprocess.run(["apt-get", "install", "-qq", "-y", *wanted], check=True, timeout=600)
    assert on_path(), "The tests need chromium on PATH. On Debian: apt-get install chromium"
    return on_path()


async def check_page(page):
    """No finding at WCAG 2.2 AA, and nothing to scroll sideways for, wide or narrow."""
    from axe_playwright_python.async_playwright import Axe  # CI calls chromium() before pip is done

    for size in (NARROW, WIDE):
        await page.set_viewport_size(size)
        results = await Axe().run(page, options={"runOnly": _WCAG, "preload": False})
        assert not results.violations_count, results.generate_report()
        assert await page.evaluate("document.documentElement.scrollWidth") <= size["width"]
