"""The Compare tab in real Chromium, on a real TensorBoard that finds it in an installed wheel."""

import itertools
import os
import pathlib
import shutil
import subprocess
import sys
import tempfile
import urllib.request

from absl.testing import absltest, parameterized

from tests import study_support, support

CHROMIUM = shutil.which("chromium")
OLDEST_PYTHON = support.ROOT / ".venv-oldest/bin/python"


@support.slow
@absltest.skipUnless(CHROMIUM or os.environ.get("REQUIRE_FRAMEWORKS"), "chromium is not installed")
class TabTest(study_support.TestCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        top = pathlib.Path(cls.enter_context(tempfile.TemporaryDirectory()))
        source, cls.site = support.copy_of_checkout(top / "source"), top / "site"
        options = ["--no-deps", "--no-build-isolation", "--no-index", "--target", cls.site]
        subprocess.run([sys.executable, "-m", "pip", "install", "-q", *options, source], check=True)

    def serve(self, python):
        port = support.free_port()
        flags = [
            "--logdir",
            self.logdir,
            "--host",
            "127.0.0.1",
            "--port",
            port,
            "--path_prefix",
            "/a",
        ]
        environment = support.environment(PYTHONPATH=str(self.site))
        self.start([python, "-m", "tensorboard.main", *flags], environment, cwd=self.top)
        url = f"http://127.0.0.1:{port}/a/"

        def has_scalars():
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            try:
                return b"loss" in opener.open(f"{url}data/plugin/scalars/tags", timeout=30).read()
            except OSError:
                return False

        support.wait_until(has_scalars, 120)
        return url

    @parameterized.named_parameters(("newest", sys.executable), ("oldest", OLDEST_PYTHON))
    def test_from_the_first_question_to_a_download(self, python):
        if not os.path.exists(python):
            self.skipTest("`make test-oldest` installs TensorBoard 2.15")
        api = support.require("playwright.sync_api")
        for name, seed in itertools.product(("fox", "owl"), range(3)):
            self.log(f"{name}_{seed}", self.curve(1 + (name == "owl")))
        url, requests, errors = self.serve(python), [], []
        driver = self.enter_context(api.sync_playwright())
        page = driver.chromium.launch(executable_path=CHROMIUM).new_page()
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error.stack))
        api.expect.set_options(timeout=30_000)
        page.goto(url)
        page.get_by_text("Compare", exact=True).first.click()
        tab = page.frame_locator("iframe")
        answer = tab.locator(".answer")

        tab.get_by_role("button", name="Yes: 0, 1, 2").press("Enter")
        api.expect(answer).to_contain_text("'fox' wins")
        tab.get_by_label("Direction").focus()
        page.keyboard.press("ArrowDown")
        api.expect(answer).to_contain_text("'owl' wins")
        api.expect(tab.get_by_label("Direction")).to_be_focused()
        page.reload()
        api.expect(answer).to_contain_text("'owl' wins")

        box = tab.locator(".main .curve").last.bounding_box()
        page.mouse.move(box["x"] + box["width"] - 9, box["y"] + box["height"] - 3)
        api.expect(tab.get_by_role("tooltip")).to_contain_text("owl: ends at")
        tab.get_by_role("button", name="Show the runs of fox").click()
        api.expect(tab.locator(".main .curve")).to_have_count(5)

        for seed in range(3):
            self.log(f"yak_{seed}", self.curve(5))
        api.expect(answer).to_contain_text("'yak' wins")
        with page.expect_download() as download:
            tab.get_by_role("link", name="LaTeX").click()
        self.assertIn("yak &", pathlib.Path(download.value.path()).read_text("utf-8"))

        page.get_by_label("light or dark theme").click()
        page.get_by_role("menuitem", name="Dark").click()
        api.expect(tab.locator("body")).to_have_css("background-color", "rgb(48, 48, 48)")
        page.set_viewport_size({"width": 400, "height": 800})
        api.expect(tab.get_by_label("Direction")).to_be_hidden()
        self.assertTrue(tab.locator("html").evaluate("root => root.scrollWidth <= innerWidth"))
        ours = [each for each in requests if each.startswith("http")]
        self.assertEmpty([each for each in ours if not each.startswith(url.removesuffix("a/"))])
        self.assertEmpty([stack for stack in errors if "scoped_summary" in stack])


if __name__ == "__main__":
    absltest.main()
