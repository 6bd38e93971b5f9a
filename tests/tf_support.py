"""TensorFlow with two logical CPUs, which must be set before its first op."""

import tensorflow as tf

import scoped_summary as ss
from tests import support

v1 = tf.compat.v1

tf.config.set_logical_device_configuration(
    tf.config.list_physical_devices("CPU")[0], [tf.config.LogicalDeviceConfiguration()] * 2
)


def mirrored():
    return tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])


def tags_in(serialized):
    return [value.tag for value in v1.Summary.FromString(serialized).value]


def scalars_in(serialized):
    return {value.tag: value.simple_value for value in v1.Summary.FromString(serialized).value}


class TestCase(support.TestCase):
    def write(self, collected, step=0):
        with ss.Writer(self.logdir) as writer:
            writer.write(collected, step)

    def written_scalars(self, collected, folder=""):
        self.write(collected)
        found = support.values(self.logdir / folder)
        return {tag: v.simple_value for tag, v in found.items() if v.HasField("simple_value")}


class GraphTestCase(TestCase):
    """Runs each test in a new graph, with a `session`."""

    def setUp(self):
        super().setUp()
        self.graph = tf.Graph()
        self.enter_context(self.graph.as_default())
        self.session = self.enter_context(v1.Session())

    def tags(self, op, feed=None):
        return tags_in(self.session.run(op, feed))
