"""The report, in a real browser."""

import os
import shutil

import numpy as np
from absl.testing import absltest, parameterized

import scoped_summary as ss
from scoped_summary.cli.main import main
from tests import support

CHROMIUM = shutil.which("chromium")


@absltest.skipUnless(CHROMIUM or os.environ.get("REQUIRE_FRAMEWORKS"), "chromium is not installed")
class BrowserTest(support.TestCase):
    @parameterized.parameters(360, 1280)
    def test_the_report(self, width):
        api, path = support.require("playwright.sync_api"), self.top / "report.html"
        with ss.Writer(self.logdir) as writer:
            for depth, seed in np.ndindex(2, 3):
                run = writer.run(f"{'a_long_name_' * 5}{depth}/seed={seed}")
                run.hparams({"depth": depth})
                for tag in ("loss", "error"):
                    run.series(tag, 1 / np.arange(1, 20) + depth + seed / 50, range(19))
        self.assertEqual(main(f"report {self.logdir} loss --min --over seed -o {path}".split()), 0)

        with api.sync_playwright() as driver:
            browser, requests = driver.chromium.launch(executable_path=CHROMIUM), []
            viewport = {"width": width, "height": 800}
            page = browser.new_page(viewport=viewport, java_script_enabled=False, offline=True)
            page.on("request", lambda request: requests.append(request.url))
            page.goto(path.as_uri())
            self.assertRegex(page.inner_text("h1"), "_0' wins")
            self.assertEqual(
                page.locator("figcaption").all_inner_texts(), ["loss", "loss", "error", "depth"]
            )
            for chart in page.locator("svg").all():
                box = chart.bounding_box()
                self.assertBetween(box["width"], 280, width - box["x"])
                self.assertGreater(chart.locator("path").count(), 5)
            self.assertEqual(page.evaluate("document.documentElement.scrollWidth"), width)
            self.assertEqual(requests, [path.as_uri()])


if __name__ == "__main__":
    absltest.main()
