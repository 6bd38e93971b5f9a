"""The package as users get it, used from outside the checkout."""

import shutil
import subprocess
import sys
import tarfile

from absl.testing import absltest

from tests import support

PROGRAM = """
import pathlib, scoped_summary as ss, scoped_summary.graph, scoped_summary.loop

package = pathlib.Path(ss.__file__).parent
assert package.parent.name == "site" and (package / "py.typed").exists(), package
with ss.Writer("logs") as writer:
    writer.run("net").scalar("loss", 0.5, 1)
"""


@support.slow
class PackagingTest(support.TestCase):
    def setUp(self):
        super().setUp()
        self.source = self.top / "source"
        unwanted = shutil.ignore_patterns(
            ".venv*", ".git", ".*_cache", "*.egg-info", "_build", "runs"
        )
        shutil.copytree(support.ROOT, self.source, ignore=unwanted)

    def install_and_use(self, requirement):
        site = self.top / "site"
        options = ["--no-deps", "--no-build-isolation", "--no-index", "--target", site]
        self.execute([sys.executable, "-m", "pip", "install", *options, requirement])
        self.execute([sys.executable, "-c", PROGRAM], PYTHONPATH=str(site))
        command = [site / "bin" / "scoped-summary", "rank", "logs", "loss", "--min"]
        self.assertRegex(self.execute(command, PYTHONPATH=str(site)).stdout, r"net +0.5")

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
