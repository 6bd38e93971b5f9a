"""Real TensorBoard, on the loopback address, with each of its loaders."""

import json
import subprocess
import sys
import urllib.error
import urllib.parse
import urllib.request

import matplotlib.figure
import numpy as np
import tensorflow as tf
from absl.testing import absltest, parameterized

import scoped_summary as ss
from scoped_summary.cli.main import main
from tests import support, tf_support
from tests.tf_support import v1

SCOPES = {"linear": {"width": 8}, "lr=0.1, wide": {"width": 16, "depth": 2}}
MEMBERS = {"seed=0": [1, 2], "seed=1": [3, 4]}


class TensorBoardTest(tf_support.TestCase):
    def log_everything(self, writer):
        with tf.Graph().as_default() as graph, v1.Session() as session:
            summaries = [ss.ScopedSummary(scope) for scope in SCOPES]
            for number, summary in enumerate(summaries):
                with tf.name_scope("net"), summary.current_scope():
                    summary.scalar("loss", number, description="scalar *text*")
            for scope, hparams in SCOPES.items():
                writer.run(scope).hparams(hparams)
            writer.run("linear").resume(0)
            for step in range(3):
                writer.write(session.run([summary.collect() for summary in summaries]), step)
        run = writer.run("linear")
        run.add_graph(graph)
        run.histogram("weights", [1, 2, 2], 0, description="histogram *text*")
        run.histogram("weights", [], 1)
        run.histogram("weights", [5, 5], 2)
        run.image("picture", np.eye(4), 0, description="image *text*")
        run.figure("chart", matplotlib.figure.Figure(figsize=(1, 1)), 0)
        run.video("clip", np.eye(4)[:, None], 0)
        run.audio("sound", np.zeros(80), 0, sample_rate=8000, description="audio *text*")
        run.text("note", "__init__", 0, verbatim=True, description="text *text*")
        run.tensor("raw", np.eye(2), 0)
        run.pr_curve("pr", [1, 0, 1], [0.9, 0.6, 0.1], 0, thresholds=3)
        run.mesh("shape", np.eye(3), 0, faces=[[0, 1, 2]], colors=np.eye(3))
        run.embedding("words", np.eye(3), 0, labels=["a\tb", "", "c"], images=np.ones((3, 2, 2)))
        run.layout({"All": {"Losses": ["loss"]}})
        writer.run("lr=0.1, wide").finish("failed")
        members = ss.ArraySummary("mapped")
        members.scalar("loss", 0.0)
        stacked = dict.fromkeys(members.collect(), np.array(list(MEMBERS.values())))
        writer.write(stacked, range(2), members=MEMBERS)
        writer.flush()

    def get(self, route, body=None, **query):
        url = f"http://127.0.0.1:{self.port}/data/{route}?{urllib.parse.urlencode(query)}"
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        data, headers = body and json.dumps(body).encode(), {"Content-Type": "application/json"}
        with opener.open(urllib.request.Request(url, data, headers), timeout=30) as response:
            kind = response.headers.get_content_type()
            if kind == "application/json":
                return json.load(response)
            return kind if kind.startswith(("image", "audio")) else response.read()

    def serve(self, logdir, load_fast):
        self.port = support.free_port()
        command = [sys.executable, "-m", "tensorboard.main", "--logdir", logdir]
        command += ["--host=127.0.0.1", f"--port={self.port}", f"--load_fast={load_fast}"]
        self.start([*command, "--reload_interval=1"], stderr=subprocess.DEVNULL)

    def curve(self, run):
        try:
            return [point[1:] for point in self.get("plugin/scalars/scalars", run=run, tag="loss")]
        except (urllib.error.URLError, ConnectionError):
            return None

    @parameterized.named_parameters(("rust", "true"), ("python", "false"))
    def test_serves_what_we_write(self, load_fast):
        writer = self.open_writer()
        self.log_everything(writer)
        self.serve(self.logdir, load_fast)

        for number, scope in enumerate(SCOPES):
            expected = [[step, number] for step in range(3)]
            support.wait_until(lambda s=scope, e=expected: self.curve(s) == e, 120)
        for member, values in MEMBERS.items():
            expected = [[0, values[0]], [1, values[1]]]
            support.wait_until(lambda m=member, e=expected: self.curve(f"mapped/{m}") == e)
        tags, runs = self.get("plugin/scalars/tags"), [*SCOPES, *(f"mapped/{m}" for m in MEMBERS)]
        self.assertEqual({run: list(tags[run]) for run in tags}, {run: ["loss"] for run in runs})
        support.wait_until(lambda: self.get("plugin/text/tags").get("linear"))
        self.check_other_kinds()
        self.check_dashboards()
        self.check_hparams()

        # It must keep following a live run through a second writer, a move and a resume.
        with ss.Writer(self.logdir) as other:
            other.run("linear").scalar("loss", 7, 3)
        support.wait_until(lambda: len(self.curve("linear")) == 4)
        writer.run("linear").resume(2)
        writer.run("linear").scalar("loss", 9, 2)
        support.wait_until(lambda: self.curve("linear") == [[0, 0], [1, 0], [2, 9]])

    @support.slow
    def test_hparams_lists_the_means_of_aggregate_and_not_their_intervals(self):
        with ss.Writer(self.logdir) as writer:
            for width, seed in np.ndindex(2, 2):
                run = writer.run(f"w{width}/seed={seed}")
                run.hparams({"width": width})
                run.split("valid").scalar("loss", width + seed, 0)
        main(["aggregate", str(self.logdir), "--over", "seed", "-o", str(self.top / "means")])
        self.serve(self.top / "means", "true")
        support.wait_until(lambda: self.curve("w0/valid") and self.curve("w1/valid"), 120)
        request = {"allowedStatuses": ["STATUS_UNKNOWN"], "sliceSize": 10}
        groups = self.get("plugin/hparams/session_groups", request)["sessionGroups"]
        metrics = [[(m["name"]["tag"], m["value"]) for m in g["metricValues"]] for g in groups]
        self.assertEqual(metrics, [[("loss", 0.5)], [("loss", 1.5)]])

    def check_other_kinds(self):
        described = {
            "scalars": "loss",
            "histograms": "weights",
            "images": "picture/image/0",
            "audio": "sound/audio/0",
        }
        for plugin, tag in described.items():
            self.assertIn(
                "<em>text</em>", self.get(f"plugin/{plugin}/tags")["linear"][tag]["description"]
            )

        histograms = self.get("plugin/histograms/histograms", run="linear", tag="weights")
        self.assertEqual([sum(bucket[2] for bucket in point[2]) for point in histograms], [3, 0, 2])
        for listing, blob, tag, content_type in (
            ("images/images", "images/individualImage", "picture/image/0", "image/png"),
            ("images/images", "images/individualImage", "chart/image", "image/png"),
            ("images/images", "images/individualImage", "clip/gif", "image/gif"),
            ("audio/audio", "audio/individualAudio", "sound/audio/0", "audio/wav"),
        ):
            (point,) = self.get(f"plugin/{listing}", run="linear", tag=tag)
            query = dict(urllib.parse.parse_qsl(point["query"]))
            self.assertEqual(self.get(f"plugin/{blob}", **query), content_type)
        self.assertIn("__init__", self.get("plugin/text/text", run="linear", tag="note")[0]["text"])
        self.assertTrue(self.get("plugin/graphs/info")["linear"]["run_graph"])

    def check_dashboards(self):
        (curve,) = self.get("plugin/pr_curves/pr_curves", run="linear", tag="pr")["linear"]
        self.assertEqual((curve["recall"], curve["thresholds"]), ([1, 0.5], [0, 0.5]))

        self.assertEqual(self.get("plugin/mesh/tags")["linear"], {"shape": {"samples": 1}})
        for part, expected in (("VERTEX", np.eye(3, dtype="f4")), ("FACE", np.int32([0, 1, 2]))):
            data = self.get("plugin/mesh/data", run="linear", tag="shape", content_type=part)
            self.assertEqual(data, expected.tobytes())

        words = {"run": "linear", "name": "words:00000"}
        self.assertEqual(self.get("plugin/projector/runs"), ["linear"])
        self.assertEqual(
            self.get("plugin/projector/tensor", **words), np.eye(3, dtype="f4").tobytes()
        )
        self.assertLen(self.get("plugin/projector/metadata", **words).split(), 3)
        self.assertEqual(self.get("plugin/projector/sprite_image", **words), "image/png")

        (chart,) = self.get("plugin/custom_scalars/layout")["category"][0]["chart"]
        (pattern,) = chart["multiline"]["tag"]
        found = self.get("plugin/custom_scalars/scalars", run="linear", tag=pattern)
        self.assertEqual(list(found["tag_to_events"]), ["loss"])

    def check_hparams(self):
        experiment = self.get("plugin/hparams/experiment", {"experimentName": ""})
        self.assertCountEqual(
            [info["name"] for info in experiment["hparamInfos"]], ["width", "depth"]
        )
        request = {"allowedStatuses": ["STATUS_UNKNOWN", "STATUS_FAILURE"], "sliceSize": 10}
        groups = self.get("plugin/hparams/session_groups", request)["sessionGroups"]
        self.assertEqual({group["name"]: group["hparams"] for group in groups}, SCOPES)
        statuses = [group["sessions"][0]["status"] for group in groups]
        self.assertEqual(statuses, ["STATUS_UNKNOWN", "STATUS_FAILURE"])
        self.assertTrue(all(group["metricValues"] for group in groups))


if __name__ == "__main__":
    absltest.main()
