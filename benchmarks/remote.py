"""A first flush and a read of 200 runs on S3, with 30 ms added to each request."""

import pathlib
import sys
import time

import scoped_summary as ss

sys.path.append(str(pathlib.Path(__file__).parent.parent))
from tests import s3_support

RUNS = 200

if __name__ == "__main__":
    with s3_support.serving() as (relay, client):
        client.create_bucket(Bucket="benchmark")
        writer = ss.Writer("s3://benchmark/logs", flush_secs=1e9)
        for number in range(RUNS):
            writer.run(f"trial{number}").scalar("loss", number, 0)
        for title, work in (
            ("flush", writer.flush),
            ("read", lambda: ss.read("s3://benchmark/logs")),
        ):
            relay.reset()
            relay.delay, start = 0.03, time.perf_counter()
            work()
            print(f"{title:6}{time.perf_counter() - start:6.2f} s, {len(relay.requests)} requests")
