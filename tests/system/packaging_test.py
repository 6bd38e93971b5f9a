"""The package as users get it, used from outside the checkout."""

import shutil
import subprocess
import sys
import tarfile

from absl.testing import absltest

from tests import support

PROGRAM = """
import pathlib, re, sys, scoped_summary as ss, scoped_summary.graph, scoped_summary.loop

package = pathlib.Path(ss.__file__).parent
assert package.parent.name == "site" and (package / "py.typed").exists(), package
text = pathlib.Path(sys.argv[1]).read_text()
for block in re.findall(r"^```python\\n(.*?)^```", text, re.M | re.S):
    exec(block)
"""


@support.slow
class PackagingTest(support.TestCase):
    def setUp(self):
        super().setUp()
        self.source = support.copy_of_checkout(self.top / "source")

    def install_and_use(self, requirement):
        site = self.top / "site"
        options = ["--no-deps", "--no-build-isolation", "--no-index", "--target", site]
        self.execute([sys.executable, "-m", "pip", "install", *options, requirement])
        readme = support.ROOT / "README.md"
        self.execute([sys.executable, "-c", PROGRAM, readme], PYTHONPATH=str(site))
        command = [site / "bin" / "scoped-summary", "report", "runs", "-o", "a.html"]
        self.assertIn("'rate=0.04' wins", self.execute(command, PYTHONPATH=str(site)).stdout)

    def test_a_wheel_built_from_the_sdist(self):
        self.execute([sys.executable, "-m", "build", "--no-isolation", self.source])
        with tarfile.open(next(self.source.glob("dist/*.tar.gz"))) as sdist:
            names = [name.partition("/")[2] for name in sdist.getnames()]
        self.assertContainsSubset(["BUILD", "LICENSE", "tests/graph/summary_test.py"], names)
        self.install_and_use(next(self.source.glob("dist/*.whl")))

    @absltest.skipUnless(shutil.which("git"), "git is not installed")
    def test_a_git_url(self):
        git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
        for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "All"]):
            subprocess.run([*git, *arguments], cwd=self.source, check=True)
        self.install_and_use(f"git+{self.source.as_uri()}")


if __name__ == "__main__":
    absltest.main()
