import math
import os
import tempfile

import hypothesis
import numpy as np
from absl.testing import absltest, parameterized
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from tensorboard.compat.proto import event_pb2

import scoped_summary as ss
from scoped_summary import testing, training
from tests import support

STEPS = st.integers(-(2**63), 2**63 - 1) | st.integers(-2, 300)


class ReadTest(support.TestCase, testing.SummaryAssertions):
    def write(self, **curves):
        with ss.Writer(self.logdir) as writer:
            for scope, values in curves.items():
                for step, value in enumerate(values):
                    writer.run(scope.replace("__", "/")).scalar("loss", value, step)

    def ranking(self, **options):
        standings = ss.read(self.logdir).leaderboard("loss", **options)
        return [(each.run, str(each.value), each.step) for each in standings]

    @hypothesis.settings(support.SEEDED, max_examples=150)
    @hypothesis.given(
        st.lists(
            st.tuples(st.sampled_from(["a", "ab", "é" * 90]), STEPS, st.floats(width=32)),
            min_size=1,
        ),
        st.booleans(),
    )
    def test_scalars_read_back_equal(self, points, is_filtered):
        with ss.Writer(folder := tempfile.mkdtemp(dir=self.top)).run() as run:
            for tag, step, value in points:
                run.scalar(tag, value, step)
        for tag in {tag for tag, _, _ in points}:
            sent, final = [point[1:] for point in points if point[0] == tag], []
            for point in sent:
                if not final or final[-1][0] != point[0]:
                    final = [earlier for earlier in final if earlier[0] < point[0]]
                final.append(point)
            for raw, expected in ((True, sent), (False, final)):
                series = ss.read(folder, tags=tag if is_filtered else None, raw=raw).scalars(
                    ".", tag
                )
                self.assertEqual(series.steps.tolist(), [step for step, _ in expected])
                np.testing.assert_equal(series.values, [value for _, value in expected])

    @hypothesis.settings(support.SEEDED, max_examples=100)
    @hypothesis.given(
        hnp.arrays(
            hnp.integer_dtypes() | hnp.floating_dtypes() | hnp.boolean_dtypes(),
            hnp.array_shapes(min_dims=0, min_side=0),
        ),
        hnp.arrays(np.uint8, (3, 2, 3)),
        hnp.arrays(np.int16, (5, 2)),
        st.text(),
    )
    def test_other_kinds_read_back_equal(self, tensor, image, clip, text):
        with ss.Writer(folder := tempfile.mkdtemp(dir=self.top)).run() as run:
            run.tensor("t", tensor, 1)
            run.image("i", image, 2)
            run.audio("a", clip, 3, sample_rate=8000)
            run.text("s", text, 4)
            run.text("s", [[text]], 5)
        logs = ss.read(folder)
        np.testing.assert_array_equal(logs.tensors(".", "t")[0].value, tensor)
        np.testing.assert_array_equal(logs.images(".", "i/image/0")[0].value.to_array(), image)
        np.testing.assert_array_equal(logs.audio(".", "a/audio/0")[0].value.to_array(), clip)
        self.assertEqual(
            [(p.step, p.value) for p in logs.texts(".", "s")], [(4, text), (5, [[text]])]
        )

    def test_wall_times(self):
        with ss.Writer(self.logdir).run() as run:
            for step in range(1, 5):
                value = {"tag": "loss", "simple_value": step}
                run.add_event(
                    event_pb2.Event(wall_time=step / 4, step=step, summary={"value": [value]})
                )
        self.assertEqual(
            ss.read(self.logdir).scalars(".", "loss").wall_times.tolist(), [0.25, 0.5, 0.75, 1]
        )

    @parameterized.parameters(None, "loss", "l*s", "*")
    def test_a_filter_keeps_restarts_and_hparams(self, tags):
        self.write(a=[1, 2, 3])
        with ss.Writer(self.logdir).run("a") as run:
            run.hparams({"width": 8, "rate": 0.5, "on": True})
            run.add_event(
                event_pb2.Event(step=1, session_log={"status": "START", "msg": "x" * 300})
            )
        logs = ss.read(self.logdir, tags=tags)
        self.assertLogged(logs, "a", "loss", {0: 1})
        self.assertEqual(repr(logs.hparams("a")), "{'on': True, 'rate': 0.5, 'width': 8}")

    def test_globs_exact_names_and_spellings(self):
        with ss.Writer(self.logdir) as writer:
            for scope in (None, "dnn[64,64]", "dnn6", "a:b"):
                writer.run(scope).scalars({"top 1": 1, "other": 2}, 0)
        self.assertEqual(ss.read(self.logdir).runs, [".", "a%3Ab", "dnn6", "dnn[64,64]"])
        self.assertRuns(ss.read(self.logdir, runs="dnn[[]*"), ["dnn[64,64]"])
        self.assertIn("dnn[64,64]", ss.read(self.logdir, runs="dnn[64,64]").runs)
        logs = ss.read(self.logdir, runs=["a:b"], tags="top 1")
        self.assertEqual(logs.tags("a:b"), {"top_1": "scalar"})
        self.assertLen(logs.scalars("a:b", "top 1"), 1)

    def test_mistakes(self):
        self.write(linear__valid=[1])
        logs = ss.read(self.logdir)
        self.assertRaisesRegex(KeyError, "Did you mean 'linear/valid'", logs.tags, "linear")
        self.assertRaisesRegex(KeyError, "Did you mean 'loss'", logs.scalars, "linear/valid", "los")
        self.assertRaisesRegex(
            KeyError, "Did you mean 'loss'", logs.leaderboard, "Loss", mode="min"
        )
        self.assertRaisesRegex(
            KeyError, "'valid'", logs.leaderboard, "loss", mode="min", split="val"
        )
        self.assertRaisesRegex(ValueError, "kind scalar", logs.images, "linear/valid", "loss")
        self.assertRaisesRegex(ValueError, "mode", logs.leaderboard, "loss", mode="low")
        self.assertRaises(FileNotFoundError, ss.read, self.top / "missing")

    def test_neither_a_superseded_point_nor_a_diverged_run_wins(self):
        self.write(
            diverged=[0.25, math.nan], resumed=[4, 0.125], steady=[3, 2], lost=[-math.inf, math.nan]
        )
        with ss.Writer(self.logdir).run("resumed") as run:
            run.resume(1)
        self.assertEqual(
            self.ranking(mode="min"),
            [
                ("steady", "2.0", 1),
                ("resumed", "4.0", 0),
                ("diverged", "nan", 1),
                ("lost", "nan", 1),
            ],
        )
        self.assertEqual([run for run, _, _ in self.ranking(mode="max")][:2], ["resumed", "steady"])
        self.assertEqual(
            self.ranking(mode="min", by="best"),
            [
                ("diverged", "0.25", 0),
                ("steady", "2.0", 1),
                ("resumed", "4.0", 0),
                ("lost", "nan", 1),
            ],
        )

    def test_a_split_stands_for_its_parent(self):
        self.write(a=[0], a__valid=[2], valid=[3], b__invalid=[1])
        with ss.Writer(self.logdir).run("a") as run:
            run.hparams({"width": 8})
        standings = ss.read(self.logdir).leaderboard("loss", mode="min", split="valid")
        self.assertEqual(standings, [("a", 2, 0, {"width": 8}), (".", 3, 0, {})])

    def test_hparams_come_from_runs_that_were_not_chosen(self):
        self.write(a__valid=[2])
        with ss.Writer(self.logdir).run("a") as run:
            run.hparams({"width": 8})
        logs = ss.read(self.logdir, runs="*/valid")
        self.assertEqual(logs.runs, ["a/valid"])
        for split in (None, "valid"):
            (standing,) = logs.leaderboard("loss", mode="min", split=split)
            self.assertEqual(standing.hparams, {"width": 8})

    def test_hparams_that_changed_are_told_of(self):
        self.write(same=[1], changed=[2])
        for width in (8, 16):
            with ss.Writer(self.logdir) as writer:
                writer.run("same").hparams({"width": 8})
                writer.run("changed").hparams({"width": width})
        logs = ss.read(self.logdir)
        self.assertEqual(logs.hparams("same"), {"width": 8})
        with self.assertWarnsOnce("1 run.*'changed'"):
            self.assertEqual(logs.hparams("changed"), {"width": 8})
        with self.assertWarnsOnce("1 run.*'changed'.*latest"):
            self.assertEqual(logs.leaderboard("loss", mode="min")[1].hparams, {"width": 16})

    def test_a_name_that_may_have_lost_its_tag(self):
        with self.assertWarnsOnce("acc#1"), ss.Writer(self.logdir).run() as run:
            run.scalars({"acc@1": 1, "acc#1": 2}, 0)
        logs = ss.read(self.logdir)
        self.assertEqual(logs.scalars(".", "acc_1").values, [1])
        with self.assertWarnsOnce("'acc_1_1'"):
            logs.scalars(".", "acc#1")
        with self.assertWarnsOnce("'acc_1_1'"):
            logs.leaderboard("acc#1", mode="max")

    def test_what_cannot_be_listed_is_stepped_over(self):
        self.write(a=[1])
        os.symlink("knot", self.logdir / "knot")
        with self.assertWarnsOnce("knot are left out"):
            self.assertRuns(self.logdir, ["a"])

    def test_to_pandas(self):
        self.logdir.mkdir()
        self.assertEqual(
            list(ss.read(self.logdir).to_pandas()), ["run", "tag", "step", "wall_time", "value"]
        )
        self.write(a=[1, 2], b=[3])
        self.assertEqual(
            ss.read(self.logdir).to_pandas().drop(columns="wall_time").to_numpy().tolist(),
            [["a", "loss", 0, 1], ["a", "loss", 1, 2], ["b", "loss", 0, 3]],
        )

    def test_links_are_followed_but_not_in_circles(self):
        self.write(a=[1])
        os.symlink(self.logdir / "a", self.logdir / "link")
        os.symlink(self.logdir, self.logdir / "a" / "loop")
        self.assertRuns(self.logdir, ["a", "link"])

    def test_a_file_that_changed_is_not_misread(self):
        with ss.Writer(self.logdir).run() as run:
            run.text("note", "before", 0)
        logs, (path,) = ss.read(self.logdir), support.event_files(self.logdir)
        path.write_bytes(path.read_bytes().replace(b"before", b"after!"))
        self.assertRaisesRegex(OSError, "changed", logs.texts, ".", "note")


class ReleasedLogsTest(parameterized.TestCase):
    """Logs from each release must open, whole, in every later one. Never rewrite these."""

    def test_0_1(self):
        logs = ss.read(support.ROOT / "tests/data/logs-0.1")
        self.assertEqual((logs.runs, logs.problems), (["round/net", "round/net/valid"], []))
        run = "round/net"
        self.assertEqual(logs.hparams(run), {"width": 8, "act": "relu"})
        self.assertEqual(logs.scalars(run, "loss").values.tolist(), [4, 3, 0.5])
        self.assertEqual(logs.scalars(f"{run}/valid", "loss").steps.tolist(), [1])
        self.assertEqual(logs.histograms(run, "weights")[0].value.counts.tolist(), [1, 2])
        self.assertEqual(
            logs.images(run, "picture/image/0")[0].value.to_array().tolist(), [[0, 100]]
        )
        self.assertStartsWith(logs.images(run, "clip/gif")[0].value.data, b"GIF")
        self.assertEqual(logs.audio(run, "sound/audio/0")[0].value.to_array().tolist(), [[16384]])
        self.assertEqual(logs.texts(run, "note")[0].value, "é")
        self.assertEqual(logs.tensors(run, "raw")[0].value.tolist(), [1, 2])

    def test_0_2(self):
        logs = ss.read(support.ROOT / "tests/data/logs-0.2")
        self.assertEqual((logs.runs, logs.problems), (["net", "pytorch", "pytorch/sweep"], []))
        self.assertEqual((logs.hparams("net"), logs.status("net")), ({"width": 8}, "pruned"))
        self.assertEqual(logs.scalars("net", "loss").values.tolist(), [4, 3, 0.5])
        self.assertEqual(logs.leaderboard("score", mode="max"), [("pytorch/sweep", 2, 0, {"a": 1})])

        def value(tag, kind):
            (point,) = logs.points("net", tag, kind)
            return point.value

        self.assertEqual(value("detector", "pr_curve").recall.tolist(), [1, 0.5, 0])
        self.assertEqual(value("shape_VERTEX", "mesh").tolist(), [np.eye(3).tolist()])
        self.assertEqual(value("shape_FACE", "mesh").tolist(), [[[0, 1, 2]]])
        self.assertEqual(value("shape_COLOR", "mesh").max(), 255)
        self.assertEqual(value("words", "embedding").tolist(), [2, 2])
        layout = value("custom_scalars__config__", "layout")
        self.assertEqual(layout, {"Losses": {"Losses": ["Multiline", ["loss$"]]}})

    def test_0_3(self):
        logs = ss.read(support.ROOT / "tests/data/logs-0.3")
        self.assertEqual(
            (logs.runs, logs.problems), (["means/net", "net/seed=0", "net/seed=1"], [])
        )
        self.assertEqual(logs.scalars("net/seed=1", "loss").values.tolist(), [3, 2])
        self.assertIn("custom_scalars__config__", logs.tags("net/seed=0"))
        binned = logs.histograms("net/seed=0", "weights")[0].value
        self.assertEqual((binned.count, binned.min, binned.max, binned.sum), (200, 0, 199, 19900))
        self.assertEqual(logs.scalars("means/net", "loss").values.tolist(), [2.5, 1.5])
        self.assertEqual(logs.hparams("means/net"), {"width": 8})

    def test_0_4(self):
        logdir = support.ROOT / "tests/data/logs-0.4"
        logs = ss.read(logdir)
        self.assertEqual(
            (logs.runs, logs.problems), (["means/net", "net/seed=0", "net/seed=1"], [])
        )
        self.assertEqual(logs.scalars("net/seed=0", "loss").steps.tolist(), [0, 1, 1])
        self.assertEqual(logs.scalars("net/seed=1", "loss").values.tolist(), [5, 4])
        (note,) = training.notes(ss.read(logdir / "net/seed=0"))
        self.assertEqual((note.step, note.facts["epochs"]), (1, 1))
        (candidate,) = ss.compare(logdir).candidates
        self.assertEqual((candidate.name, candidate.values), ("net", [1, 4]))

    @parameterized.parameters("0.2", "0.3")
    def test_collected_values(self, release):
        with np.load(support.ROOT / f"tests/data/collected-{release}.npz") as stored:
            found = testing.parse({key: stored[f"arr_{i}"] for i, key in enumerate(stored["keys"])})
        self.assertEqual((found["loss"], found["weights"].count), (0.5, 200))


if __name__ == "__main__":
    absltest.main()
