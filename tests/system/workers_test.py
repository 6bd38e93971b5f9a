"""MultiWorkerMirroredStrategy, with two real worker processes."""

import json
import subprocess

from absl.testing import absltest

import scoped_summary as ss
from tests import support

WORKER = """
    import tensorflow as tf

    tf.config.set_logical_device_configuration(
        tf.config.list_physical_devices("CPU")[0], [tf.config.LogicalDeviceConfiguration()]
    )
    strategy = tf.distribute.MultiWorkerMirroredStrategy()
    index = strategy.cluster_resolver.task_id
    summary = ss.ScopedSummary("net")

    def declare(batch):
        summary.scalar("loss", tf.reduce_mean(batch), weight=tf.size(batch))
        summary.scalar("examples", tf.size(batch), reduce="sum")
        summary.histogram("values", batch)
        summary.tensor("first", batch)

    def replica(batch):
        declare(batch)
        return summary.collect()

    def inside(batch):
        return strategy.run(replica, [batch])

    def outside(batch):
        strategy.run(declare, [batch])
        return summary.collect()

    signature = [tf.TensorSpec([None])]
    ways = [inside, outside, tf.function(inside, signature), tf.function(outside, signature)]
    with ss.Writer(logdir, skip=not ss.is_chief(strategy)) as writer:
        for number, way in enumerate(ways):
            for step, batches in enumerate([([1, 2, 3], [10]), ([], [5, 7])], start=2 * number):
                writer.write(way(tf.constant(batches[index], tf.float32)), step)
    print("chief" if ss.is_chief(strategy) else "other")
"""


class WorkersTest(support.TestCase):
    @support.slow
    def test_two_workers_write_one_curve(self):
        cluster = {"worker": [f"127.0.0.1:{support.free_port()}" for _ in range(2)]}
        workers = []
        for index in range(2):
            config = json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}})
            env = support.environment(TF_CONFIG=config)
            workers.append(self.start(self.script(WORKER), env, stdout=subprocess.PIPE, text=True))
        roles = [worker.communicate(timeout=200)[0].strip() for worker in workers]
        self.assertEqual(roles, ["chief", "other"])

        self.assertLen(support.event_files(self.logdir / "net"), 1)
        self.assertEqual(support.points(self.logdir / "net"), list(enumerate([4, 6] * 4)))
        self.assertEqual(
            support.points(self.logdir / "net", "examples"), list(enumerate([4, 2] * 4))
        )
        logs = ss.read(self.logdir)
        self.assertEqual(
            [point.value.sum for point in logs.histograms("net", "values")], [16, 12] * 4
        )
        self.assertEqual(logs.tensors("net", "first")[0].value.tolist(), [1, 2, 3])


if __name__ == "__main__":
    absltest.main()
