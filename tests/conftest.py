"""Lets absltest suites run under pytest, which parses no absl flags."""

import importlib.util
import re

from absl import flags

flags.FLAGS.mark_as_parsed()

_NEEDS_TENSORFLOW = re.compile(r"^import tensorflow|^from tests.* import .*tf_support", re.M)


def pytest_ignore_collect(collection_path):
    """Passes over the suites that need TensorFlow, where it is not installed."""
    if collection_path.name.endswith("_test.py") and not importlib.util.find_spec("tensorflow"):
        return bool(_NEEDS_TENSORFLOW.search(collection_path.read_text(encoding="utf-8"))) or None
    return None
