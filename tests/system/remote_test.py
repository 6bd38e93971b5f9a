"""URL logdirs, against an S3-compatible server that runs on the loopback address."""

import contextlib
import json
import os
import socket
import socketserver
import subprocess
import sys
import threading
import uuid

import boto3
import fsspec
from absl.testing import absltest

import scoped_summary as ss
from scoped_summary import testing
from tests import support


class Relay(socketserver.ThreadingTCPServer):
    """Stands before the server, to count traffic and to stage an outage that loses nothing."""

    daemon_threads = True
    is_down = False
    bytes_sent = 0

    def __init__(self, server_port):
        super().__init__(("127.0.0.1", 0), None)
        self.server_port = server_port

    def finish_request(self, client, _):
        with socket.create_connection(("127.0.0.1", self.server_port)) as server:
            threading.Thread(target=self.pump, args=(server, client), daemon=True).start()
            self.pump(client, server)

    def pump(self, source, sink):
        with contextlib.suppress(OSError):
            while (data := source.recv(1 << 16)) and not self.is_down:
                self.bytes_sent += len(data)
                sink.sendall(data)
            sink.shutdown(socket.SHUT_RDWR)


class S3Test(support.TestCase, testing.SummaryAssertions):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        port = support.free_port()
        command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
        variables = {
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "test",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_MAX_ATTEMPTS": "1",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "NO_PROXY": "127.0.0.1,localhost",
        }
        cls.enter_context(absltest.mock.patch.dict(os.environ, variables))
        server = cls.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
        cls.addClassCleanup(server.kill)

        def is_listening():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        support.wait_until(is_listening)
        cls.relay = cls.enter_context(Relay(port))
        threading.Thread(target=cls.relay.serve_forever, daemon=True).start()
        cls.addClassCleanup(cls.relay.shutdown)
        # By name, because looking one up takes a thread pool, which closes early at exit.
        endpoint = f"http://localhost:{cls.relay.server_address[1]}"
        os.environ["AWS_ENDPOINT_URL"] = endpoint
        cls.enter_context(
            absltest.mock.patch.dict(fsspec.config.conf, s3={"endpoint_url": endpoint})
        )
        cls.client = boto3.client("s3", endpoint_url=f"http://127.0.0.1:{port}")

    def setUp(self):
        super().setUp()
        self.bucket = uuid.uuid4().hex
        self.client.create_bucket(Bucket=self.bucket)
        self.logdir = f"s3://{self.bucket}/logs"

    def objects(self):
        listing = self.client.list_objects_v2(Bucket=self.bucket).get("Contents", [])
        return {each["Key"]: each["Size"] for each in listing}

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
