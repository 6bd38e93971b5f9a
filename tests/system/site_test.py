"""The built manual, opened from a disk in a real browser."""

import os
import shutil
import sys

from absl.testing import absltest

from tests import support

CHROMIUM = shutil.which("chromium")


@support.slow
@absltest.skipUnless(CHROMIUM or os.environ.get("REQUIRE_FRAMEWORKS"), "chromium is not installed")
class SiteTest(support.TestCase):
    def test_search_finds_dotted_names_with_no_network_and_there_is_a_dark_theme(self):
        api, site = support.require("playwright.sync_api"), self.top / "site"
        support.require("mkdocs")
        self.execute(
            [sys.executable, "-m", "mkdocs", "build", "-f", support.ROOT / "mkdocs.yml", "-d", site]
        )
        with api.sync_playwright() as driver:
            browser = driver.chromium.launch(executable_path=CHROMIUM)
            page = browser.new_page(offline=True, color_scheme="dark")
            page.goto((site / "tutorial.html").as_uri())
            api.expect(page.locator("body")).to_have_attribute("data-md-color-scheme", "slate")
            page.get_by_role("textbox", name="Search").press_sequentially("Run.scalar", delay=50)
            hit = page.locator('.md-search-result a[href$="#scoped_summary.Run.scalar"]')
            api.expect(hit).to_be_attached(timeout=60_000)


if __name__ == "__main__":
    absltest.main()
