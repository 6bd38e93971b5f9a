import unicodedata
import urllib.parse

import hypothesis
from absl.testing import absltest, parameterized
from hypothesis import strategies as st

import scoped_summary as ss
from scoped_summary import names
from tests import support


class SanitizeTest(parameterized.TestCase):
    @parameterized.parameters(
        ("top 1 (val)", "top_1__val_"),
        ("//a/b", "a/b"),
        ("a//b/", "a//b"),
        ("précision", "précision"),
        (unicodedata.normalize("NFD", "précision"), "précision"),
        ("损失", "损失"),
        ("हानि", "हानि"),
        ("_x-1.5", "_x-1.5"),
        ("a\n😀\udc80", "a___"),
    )
    def test_tag(self, name, tag):
        self.assertEqual(ss.sanitize(name), tag)

    @parameterized.parameters(
        ("", ValueError, "empty"),
        ("///", ValueError, "empty"),
        ("x" * 4097, ValueError, "4,096"),
        (b"loss", TypeError, "string"),
        (None, TypeError, "string"),
    )
    def test_refuses(self, name, error, pattern):
        self.assertRaisesRegex(error, pattern, ss.sanitize, name)

    @hypothesis.settings(support.SEEDED, max_examples=1000)
    @hypothesis.given(st.text().filter(lambda text: text.strip("/")))
    def test_is_idempotent(self, name):
        self.assertEqual(ss.sanitize(ss.sanitize(name)), ss.sanitize(name))


class FolderTest(parameterized.TestCase):
    @parameterized.parameters(
        ("lr=0.1, wide", "lr=0.1, wide"),
        ("/etc/a", "etc/a"),
        ("top 5%", "top 5%"),
        ("a:b", "a%3Ab"),
        ("a%3Ab", "a%253Ab"),
        ("..\\up", "..%5Cup"),
        ("lr=1.", "lr=1%2E"),
    )
    def test_folder(self, scope, folder):
        self.assertEqual(names.run_folder(scope), folder)

    @parameterized.parameters("..", "a/../b", "my.tfevents.run", "é" * 200, "\udc80")
    def test_refuses(self, scope):
        self.assertRaises(ValueError, names.run_folder, scope)

    @hypothesis.settings(support.SEEDED, max_examples=1000)
    @hypothesis.given(st.text('%3A25a:. <"\\\0', min_size=1).filter(lambda text: text != ".."))
    def test_two_scopes_never_share_a_folder(self, scope):
        self.assertEqual(urllib.parse.unquote(names.run_folder(scope)), scope)


if __name__ == "__main__":
    absltest.main()
