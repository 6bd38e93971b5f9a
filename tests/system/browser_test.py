"""The report, in a real browser."""

import itertools
import os
import shutil
import subprocess

from absl.testing import absltest, parameterized

import scoped_summary as ss
from tests import report_support, study_support, support

CHROMIUM = shutil.which("chromium")
A4_WIDTH = 688  # In pixels, within the page's margins.

# Returns the box of every label and of its chart, and the number of lines of each cell.
MEASURE = """() => {
  const box = element => element.getBoundingClientRect().toJSON();
  const lines = cell => {
    const range = document.createRange();
    range.selectNodeContents(cell);
    return new Set([...range.getClientRects()].map(rect => Math.round(rect.top))).size;
  };
  return {
    width: document.documentElement.scrollWidth,
    background: getComputedStyle(document.body).backgroundColor,
    broken: [...document.querySelectorAll('td:not(.name)')].filter(cell => lines(cell) > 1).length,
    charts: [...document.querySelectorAll('figure > svg')].map(chart => ({
      box: box(chart),
      labels: [...chart.querySelectorAll('text')].map(text => [text.textContent, box(text)]),
    })),
  };
}"""


def overlap(one, other):
    sides = (("left", "right"), ("top", "bottom"))
    return all(min(one[b], other[b]) - max(one[a], other[a]) > 1 for a, b in sides)


@absltest.skipUnless(CHROMIUM or os.environ.get("REQUIRE_FRAMEWORKS"), "chromium is not installed")
class BrowserTest(study_support.TestCase):
    @parameterized.named_parameters((kind.__name__, kind) for kind in report_support.KINDS)
    def test_nothing_overlaps_or_is_cut_off(self, kind):
        api, path = support.require("playwright.sync_api"), self.top / "report.html"
        self.command("report", self.logdir, *kind(self.logdir), "-o", path)
        with api.sync_playwright() as driver:
            browser, requests = driver.chromium.launch(executable_path=CHROMIUM), []
            for width, media in ((1280, "screen"), (340, "screen"), (A4_WIDTH, "print")):
                page = browser.new_page(viewport={"width": width, "height": 800}, offline=True)
                page.emulate_media(media=media, color_scheme="light" if width > 1000 else "dark")
                page.on("request", lambda request: requests.append(request.url))
                page.goto(path.as_uri())
                found = page.evaluate(MEASURE)
                self.assertEqual((found["width"], found["broken"]), (width, 0))
                self.assertEqual(found["background"] == "rgb(255, 255, 255)", width != 340)
                self.assertNotEmpty(found["charts"])
                for chart in found["charts"]:
                    self.assertLabelsFit(chart["box"], chart["labels"])
            self.assertEqual(set(requests), {path.as_uri()})

    def assertLabelsFit(self, chart, labels):
        self.assertGreater(len(labels), 2)
        for text, box in labels:
            for start, end in (("left", "right"), ("top", "bottom")):
                self.assertBetween(box[start], chart[start] - 2, chart[end], text)
                self.assertBetween(box[end], chart[start], chart[end] + 2, text)
        for (text, box), (other_text, other) in itertools.combinations(labels, 2):
            self.assertFalse(overlap(box, other), (text, other_text))


@absltest.skipUnless(shutil.which("pdflatex") and shutil.which("pdftotext"), "LaTeX is missing")
class LatexTest(study_support.TestCase):
    def test_awkward_names_compile_and_stay_text(self):
        awkward = ["[1]a_b", "*50%&#", "$x^2$~{y}", r"\input{z}", "a--b<c>|d", "é'`"]
        for (number, _), task, seed in itertools.product(
            enumerate(awkward), ("R&D", "x_1"), (0, 1)
        ):
            self.log(f"env={task}/n{number}/seed={seed}", -number - seed / 9)
        rename = {f"n{number}": name for number, name in enumerate(awkward)}
        study = ss.Study(self.logdir, over="seed", across="env", rename=rename)
        table = ss.compare(study, "loss", mode="min").to_latex()
        preamble = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
        (self.top / "t.tex").write_text(f"{preamble}\n{table}\n\\end{{document}}", "utf-8")
        self.execute(["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "t.tex"])
        text = subprocess.check_output(["pdftotext", self.top / "t.pdf", "-"], text=True)
        for phrase in ("[1]a", "*50%&#", "$x", "\\input{z}", "a--b<c>|d", "R&D", "±"):
            self.assertIn(phrase, text)


if __name__ == "__main__":
    absltest.main()
