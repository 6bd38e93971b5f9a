import math

import numpy as np
import tensorflow as tf
from absl.testing import absltest, parameterized
from tensorboard.compat.proto import summary_pb2
from tensorboard.plugins import projector

import scoped_summary as ss
from tests import support, tf_support
from tests.tf_support import v1

PROTO = v1.Summary(value=[v1.Summary.Value(tag="top 1", simple_value=2)])
BYTES = PROTO.SerializeToString()


class FileWriterTest(tf_support.TestCase):
    @parameterized.parameters(
        (lambda: PROTO, 3, 3),
        (lambda: BYTES, None, 0),
        (lambda: summary_pb2.Summary.FromString(BYTES), 3.9, 3),
        (lambda: tf.constant(BYTES), np.int64(3), 3),
        (lambda: [BYTES, b""], 3, 3),
    )
    def test_add_summary(self, make, global_step, step):
        with ss.Writer(self.logdir).run() as run:
            run.add_summary(make(), global_step)
        self.assertEqual(support.points(self.logdir, "top 1"), [(step, 2)])

    def test_writes_the_events_that_file_writer_does(self):
        def use(writer):
            writer.add_graph(graph, 1)
            writer.add_graph(None, graph_def=graph.as_graph_def())
            writer.add_meta_graph(meta_graph, 2)
            writer.add_run_metadata(v1.RunMetadata(step_stats={"dev_stats": [{}]}), "step3", 3)
            self.assertRaises(ValueError, writer.add_run_metadata, v1.RunMetadata(), "step3")
            writer.add_session_log(v1.SessionLog(status=v1.SessionLog.CHECKPOINT), 4)
            writer.add_event(v1.Event(wall_time=1, step=5, summary=PROTO))
            writer.add_summary(BYTES, 6)
            writer.close()
            events = support.events(writer.get_logdir())[1:]
            for event in events:
                event.ClearField("wall_time")
            return events

        with tf.Graph().as_default() as graph:
            tf.no_op()
            meta_graph = v1.MetaGraphDef(graph_def=graph.as_graph_def())
            expected = use(v1.summary.FileWriter(str(self.top / "v1")))
        self.assertLen(expected, 7)
        self.assertEqual(use(ss.Writer(self.logdir).run()), expected)

    def test_the_projector_takes_a_run(self):
        config = projector.ProjectorConfig(embeddings=[{"tensor_name": "words"}])
        projector.visualize_embeddings(self.open_writer().run("new"), config)
        self.assertIn("words", (self.logdir / "new/projector_config.pbtxt").read_text())

    def test_reopen(self):
        with ss.Writer(self.logdir).run() as run:
            run.add_summary(BYTES, 1)
        self.assertRaisesRegex(ValueError, "reopen", run.add_summary, BYTES, 2)
        run.reopen()
        run.add_summary(BYTES, 3)
        run.close()
        self.assertEqual(support.steps(self.logdir, "top 1"), [1, 3])

    def test_refusals(self):
        run = self.open_writer().run()
        self.assertRaisesRegex(ValueError, "not a serialized", run.add_summary, b"\xff")
        self.assertRaisesRegex(TypeError, "Summary", run.add_summary, None)
        self.assertRaisesRegex(TypeError, "GraphDef", run.add_graph, PROTO)
        self.assertRaisesRegex(ValueError, "wall_time", run.add_event, v1.Event(wall_time=math.nan))
        run.text("x", "text", 0)
        scalar = v1.Summary(value=[v1.Summary.Value(tag="x", simple_value=1)])
        self.assertRaisesRegex(ValueError, "kind text", run.add_summary, scalar)

    def test_tensorflows_hooks_take_a_run(self):
        with tf.Graph().as_default(), ss.Writer(self.logdir).run() as run:
            train_op = v1.train.get_or_create_global_step().assign_add(1)
            hooks = [
                v1.train.SummarySaverHook(
                    1, summary_writer=run, summary_op=v1.summary.scalar("loss", 1)
                ),
                v1.train.StepCounterHook(1, summary_writer=run),
            ]
            with v1.train.MonitoredSession(hooks=hooks) as session:
                for _ in range(5):
                    session.run(train_op)
        self.assertLen(support.steps(self.logdir), 5)
        self.assertIn("global_step/sec", support.values(self.logdir))


if __name__ == "__main__":
    absltest.main()
