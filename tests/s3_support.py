"""An S3-compatible server on the loopback address, behind a relay that can misbehave."""

import contextlib
import http.client
import http.server
import os
import socket
import subprocess
import sys
import threading
import time
import uuid
from unittest import mock

from tests import support


class Relay(http.server.ThreadingHTTPServer):
    """Counts traffic, and stages delays, refusals and outages that lose nothing.

    Attributes:
        refuse: Given a request's method and path, returns a status and an error code, or `None`.
    """

    request_queue_size = 128

    def __init__(self, server_port):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.upstream = server_port
        self.reset()

    def reset(self):
        self.is_down, self.delay, self.refuse = False, 0, lambda method, path: None
        self.requests, self.bytes_sent, self.bytes_received = [], 0, 0
        self.waiting = self.most_waiting = 0

    def handle_error(self, *_):
        pass  # A client that gave up.


class _Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def relay(self):
        relay, body = self.server, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        relay.requests.append((self.command, self.path))
        relay.bytes_sent += len(body)
        relay.waiting += 1
        relay.most_waiting = max(relay.most_waiting, relay.waiting)
        time.sleep(relay.delay)
        relay.waiting -= 1
        if relay.is_down:
            self.close_connection = True
        elif refusal := relay.refuse(self.command, self.path):
            error = f"<Error><Code>{refusal[1]}</Code><Message>{refusal[1]}</Message></Error>"
            self.answer(refusal[0], [("Content-Length", len(error))], error.encode())
        else:
            headers = {key: value for key, value in self.headers.items() if key != "Expect"}
            with contextlib.closing(http.client.HTTPConnection("127.0.0.1", relay.upstream)) as to:
                to.request(self.command, self.path, body, headers)
                response = to.getresponse()
                self.answer(response.status, response.getheaders(), response.read())

    def answer(self, status, headers, body):
        self.server.bytes_received += len(body)
        self.send_response_only(status)
        for key, value in headers:
            if key != "Connection":
                self.send_header(key, value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    do_DELETE = do_GET = do_HEAD = do_POST = do_PUT = relay  # noqa: N815


@contextlib.contextmanager
def serving():
    """Points fsspec and child processes at a new server. Gives the relay and a direct client."""
    boto3, fsspec = support.require("boto3"), support.require("fsspec")
    port = support.free_port()
    command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
    with contextlib.ExitStack() as stack:
        relay = stack.enter_context(Relay(port))
        # By name, because looking one up takes a thread pool, which closes early at exit.
        endpoint = f"http://localhost:{relay.server_address[1]}"
        variables = {
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "test",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_ENDPOINT_URL": endpoint,
            "AWS_MAX_ATTEMPTS": "1",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "NO_PROXY": "127.0.0.1,localhost",
        }
        stack.enter_context(mock.patch.dict(os.environ, variables))
        stack.enter_context(mock.patch.dict(fsspec.config.conf, s3={"endpoint_url": endpoint}))
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        stack.callback(stack.enter_context(subprocess.Popen(command, **quiet)).kill)

        def is_listening():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        support.wait_until(is_listening)
        threading.Thread(target=relay.serve_forever, daemon=True).start()
        stack.callback(relay.shutdown)
        yield relay, boto3.client("s3", endpoint_url=f"http://127.0.0.1:{port}")


class TestCase(support.TestCase):
    """Gives each test a `logdir` in a new bucket."""

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.relay, cls.client = cls.enter_context(serving())

    def setUp(self):
        super().setUp()
        self.relay.reset()
        self.bucket = uuid.uuid4().hex
        self.client.create_bucket(Bucket=self.bucket)
        self.logdir = f"s3://{self.bucket}/logs"

    def objects(self):
        listing = self.client.list_objects_v2(Bucket=self.bucket).get("Contents", [])
        return {each["Key"]: each["Size"] for each in listing}
