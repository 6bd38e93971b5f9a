"""URL logdirs, against an S3-compatible server that runs on the loopback address."""

import json
import os
import sys
import uuid

from absl.testing import absltest

import scoped_summary as ss
from scoped_summary import testing
from tests import s3_support, support


class S3Test(s3_support.TestCase, testing.SummaryAssertions):
    def test_write_read_and_rank(self):
        with ss.Writer(self.logdir) as writer:
            for number, scope in enumerate(["dnn[8] #1", "linear"]):
                writer.run(scope).scalar("loss", number, 0)
            writer.run("linear").text("note", "hello", 0)
            writer.flush()
            self.assertLogged(self.logdir, "linear", "loss", {0: 1})
        self.assertEqual(writer.run("linear").get_logdir(), f"{self.logdir}/linear")
        self.assertEqual(ss.read(self.logdir).texts("linear", "note")[0].value, "hello")
        command = [
            sys.executable,
            "-m",
            "scoped_summary",
            "rank",
            self.logdir,
            "loss",
            "--min",
            "--json",
        ]
        self.assertEqual(
            [row["run"] for row in json.loads(self.execute(command).stdout)],
            ["dnn[8] #1", "linear"],
        )
        self.assertEmpty(os.listdir(self.top))

    def test_objects_and_uploads_are_bounded(self):
        before = self.relay.bytes_sent
        with ss.Writer(self.logdir).run() as run:
            for step in range(96):
                run.text("note", "x" * 10_000, step)
                run.flush()
        self.assertLen(self.objects(), 3)
        self.assertLess(self.relay.bytes_sent - before, 18 * sum(self.objects().values()))
        self.assertEqual(
            [point.step for point in ss.read(self.logdir, raw=True).texts(".", "note")],
            list(range(96)),
        )

    def test_an_outage(self):
        writer = self.open_writer()
        self.addCleanup(setattr, self.relay, "is_down", False)
        for step in range(3):
            self.relay.is_down = step == 1
            for scope in "ab":
                writer.run(scope).scalar("loss", step, step)
            if step == 1:
                with self.assertWarnsOnce("data is kept"):
                    self.assertRaisesRegex(OSError, self.logdir, writer.flush)
                self.assertRaisesRegex(OSError, self.logdir, ss.read, self.logdir)
            else:
                writer.flush()
        for scope in "ab":
            self.assertEqual(
                ss.read(self.logdir, raw=True).scalars(scope, "loss").steps.tolist(), [0, 1, 2]
            )

    @support.slow
    def test_more_than_a_page_of_objects(self):
        for number in range(1005):
            self.client.put_object(Bucket=self.bucket, Key=f"logs/z.tfevents.{number:04}")
        for step in range(2):
            with ss.Writer(self.logdir).run() as run:
                run.scalar("loss", 1, step)
        self.assertLogged(self.logdir, ".", "loss", {0: 1, 1: 1})
        last = self.client.list_objects_v2(Bucket=self.bucket, StartAfter="logs/z.tfevents.1004")
        self.assertEqual(last["KeyCount"], 2)

    def test_exit_and_fork_lose_nothing(self):
        self.run_python("""
            import multiprocessing

            writer = ss.Writer(logdir)
            writer.run("parent").scalar("loss", 1, 0)
            fork = multiprocessing.get_context("fork")
            child = fork.Process(target=writer.run("child").scalar, args=("loss", 2, 0))
            child.start()
            child.join()
        """)
        self.assertLogged(self.logdir, "parent", "loss", {0: 1})
        self.assertLogged(self.logdir, "child", "loss", {0: 2})

    def test_a_child_leaves_its_parents_connection_alone_and_exit_can_read(self):
        result = self.run_python("""
            import atexit, multiprocessing

            run = ss.Writer(logdir).run()
            run.scalar("loss", 1, 0)
            fork = multiprocessing.get_context("fork")
            child = fork.Process(target=run.scalar, args=("loss", 1, 1))
            child.start()
            child.join()
            run.scalar("loss", 1, 2)
            run.flush()
            atexit.register(lambda: print(ss.read(logdir).scalars(".", "loss").steps))
        """)
        self.assertEqual((result.stdout, result.stderr), ("[0 1 2]\n", ""))

    def test_logging_while_python_ends(self):
        self.run_python("""
            import atexit, threading

            def log(scope):
                for step in range(40):
                    writer.run(scope).scalar("loss", 1, step)

            writer = ss.Writer(logdir)
            atexit.register(log, "before the writer's hook")
            log("main")
            atexit.register(log, "after it")
            threading.Timer(0.5, log, ["thread"]).start()
        """)
        curves = ss.read(self.logdir).curves("loss")
        self.assertEqual(list(map(len, curves.values())), [40] * 4)

    def test_a_store_that_forbids_overwriting_and_deleting(self):
        def refuse(method, path):
            is_taken = path.removeprefix(f"/{self.bucket}/") in self.objects()
            return (403, "AccessDenied") if method in ("PUT", "DELETE") and is_taken else None

        self.relay.refuse = refuse
        with ss.Writer(self.logdir).run() as run:
            for step in range(8):
                run.scalar("loss", 1, step)
                run.flush()
        self.assertEqual(
            ss.read(self.logdir, raw=True).scalars(".", "loss").steps.tolist(), [*range(8)]
        )

    def test_the_probe_is_removed_and_a_read_only_bucket_fails_at_once(self):
        ss.Writer(self.logdir)
        self.assertEmpty(self.objects())
        for refused in ("PUT", "GET"):  # A flush also needs a listing.
            self.relay.refuse = lambda method, path, r=refused: (
                method == r and (403, "AccessDenied")
            )
            self.assertRaisesRegex(PermissionError, self.logdir, ss.Writer, self.logdir)

    def test_a_cache_in_the_url_makes_no_bucket_and_hides_no_point(self):
        self.assertRaises(FileNotFoundError, ss.Writer, "simplecache::s3://mistyped/logs")
        self.assertNotIn("mistyped", str(self.client.list_buckets()))
        with ss.Writer(url := f"simplecache::{self.logdir}").run() as run:
            for step in range(2):
                run.scalar("loss", 1, step)
                run.flush()
                self.assertLen(ss.read(url).scalars(".", "loss"), step + 1)

    def test_a_flush_is_concurrent_and_takes_two_requests_a_run(self):
        writer = self.open_writer()
        self.relay.reset()
        self.relay.delay = 0.1
        for number in range(20):
            writer.run(str(number)).scalar("loss", 1, 0)
        writer.flush()
        self.assertCountEqual([method for method, _ in self.relay.requests], ["GET", "PUT"] * 20)
        self.assertGreater(self.relay.most_waiting, 4)

    def test_reading_is_concurrent_fetches_each_byte_once_and_refreshes(self):
        writer = self.open_writer()
        for number in range(20):
            writer.run(str(number)).scalar("loss", 1, 0)
        for step in range(30):
            writer.run("0").text("note", "x" * (3 << 20 if step == 9 else 9), step)
        writer.flush()
        self.relay.reset()
        self.relay.delay = 0.1
        logs = ss.read(self.logdir)
        self.assertGreater(self.relay.most_waiting, 4)
        self.assertLess(self.relay.bytes_received, 1.01 * sum(self.objects().values()))
        self.relay.reset()
        self.assertLen(logs.texts("0", "note"), 30)
        self.assertLen(self.relay.requests, 1)

        writer.run("1").scalar("loss", 2, 1)
        writer.flush()
        self.client.delete_object(Bucket=self.bucket, Key=max(self.objects()))
        self.relay.reset()
        logs.refresh()
        self.assertLen(self.relay.requests, 2)
        self.assertEqual((len(logs.runs), len(logs.scalars("1", "loss"))), (19, 2))

    def test_throttling_is_one_outage(self):
        writer = self.open_writer()
        self.addCleanup(self.relay.reset)
        self.relay.refuse = lambda method, path: (503, "ServiceUnavailable")
        for number in range(40):
            writer.run(str(number)).scalar("loss", 1, 0)
        with self.assertWarnsOnce("data is kept"):
            self.assertRaises(OSError, writer.flush)
        self.assertLess(len({path for _, path in self.relay.requests}), 20)
        self.relay.reset()
        writer.flush()
        self.assertLen(self.objects(), 40)

    def test_resuming_reaches_a_split_that_is_taken_later(self):
        for value in (1, 2):
            with ss.Writer(self.logdir).run() as run:
                run.resume(0)
                run.split("valid").scalar("loss", value, value)
        self.assertLogged(self.logdir, "valid", "loss", {2: 2})

    def test_what_is_missing_fails_at_once(self):
        self.assertRaisesRegex(OSError, "no-such-bucket", ss.Writer, "s3://no-such-bucket/logs")
        self.assertRaisesRegex(FileNotFoundError, self.logdir, ss.read, self.logdir)


class UrlTest(support.TestCase, testing.SummaryAssertions):
    def test_a_file_url_is_a_folder(self):
        url = (self.logdir / "a b").as_uri()
        with ss.Writer(url).run() as run:
            run.scalar("loss", 1, 0)
        self.assertEqual(support.steps(self.logdir / "a b"), [0])
        self.assertLogged(url, ".", "loss", {0: 1})

    def test_a_url_with_one_slash(self):
        for url in (f"file:{self.logdir}", f"local:{self.logdir}"):
            with ss.Writer(url).run(url[:4]) as run:
                run.scalar("loss", 1, 0)
            self.assertLogged(self.logdir, url[:4], "loss", {0: 1})
        self.assertRaisesRegex(ValueError, "lost a slash", ss.Writer, "s3:/bucket")

    def test_a_driver_that_truncates_first_destroys_nothing(self):
        self.run_python("""
            import contextlib, resource

            run = ss.Writer(f"local://{logdir}").run()
            for step in range(101):
                if step == 100:
                    run.flush()
                    resource.setrlimit(resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
                run.scalar("loss", 1, step)
            with contextlib.suppress(OSError):
                run.flush()
            os._exit(0)
        """)
        self.assertEqual(support.steps(self.logdir), list(range(100)))

    def test_another_file_system(self):
        url = f"memory://{uuid.uuid4().hex}"
        with ss.Writer(url).run("a") as run:
            run.scalar("loss", 1, 0)
        self.assertLogged(url, "a", "loss", {0: 1})

    def test_a_missing_driver_is_named(self):
        for module, url in (
            ("gcsfs", "gs://bucket"),
            ("s3fs", "s3://bucket"),
            ("fsspec", "s3://bucket"),
        ):
            result = self.run_python(
                f"sys.modules[{module!r}] = None; ss.Writer({url!r})", status=1
            )
            self.assertRegex(result.stderr.splitlines()[-1], f"pip install .*{module}")


if __name__ == "__main__":
    absltest.main()
