"""Tests reads from servers on loopback."""

import errno
import http.server
import os
import threading
import unittest
from unittest import mock

import pyarrow as pa
import pyarrow.parquet as pq

import pqgpu
from fixtures import mixed


class Ranges(http.server.BaseHTTPRequestHandler):
    """Has one file, as a web server, the Hub and S3 would. It notes each request's credentials."""

    protocol_version = "HTTP/1.1"

    def do_HEAD(self):
        self.answer(200, mixed().read_bytes())

    def do_GET(self):
        self.server.credentials.append(self.headers.get("Authorization", ""))
        if "absent" in self.path:
            self.answer(404, b"")
            return
        data = mixed().read_bytes()
        first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
        part = data[first : last + 1]
        self.answer(206, part, f"bytes {first}-{last}/{len(data)}")
        self.wfile.write(part)

    def answer(self, status, body, content_range=None):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", '"1"')
        if content_range:
            self.send_header("Content-Range", content_range)
        self.end_headers()

    def log_message(self, *_):
        pass


class TestURLs(unittest.TestCase):
    def setUp(self):
        self.server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Ranges)
        self.server.credentials = []
        threading.Thread(target=self.server.serve_forever, daemon=True).start()
        self.addCleanup(self.server.server_close)
        self.addCleanup(self.server.shutdown)
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        self.ids = pq.read_table(mixed(), columns=["id"])["id"]

    def read(self, path, **options):
        return pa.table(pqgpu.Scan(path, ["id"], backend="cpu", **options))["id"]

    def test_a_web_server(self):
        self.assertEqual(self.read(f"{self.url}/k=1/f", max_requests=2), self.ids)
        with self.assertRaises(OSError) as raised:
            self.read(f"{self.url}/absent?signature=secret")
        self.assertEqual(raised.exception.errno, errno.ENOENT)
        self.assertNotIn("secret", str(raised.exception))

    def test_a_limit_asks_for_few_of_many_urls(self):
        self.assertEqual(self.read([f"{self.url}/{i}" for i in range(300)], limit=5), self.ids[:5])
        self.assertLess(len(self.server.credentials), 40)

    def test_credentials_are_those_of_the_environment_as_it_is_now(self):
        for secret in ("first", "second"):
            environment = {
                "HF_ENDPOINT": self.url,
                "HF_TOKEN": secret,
                "AWS_ENDPOINT_URL": self.url,
                "AWS_ACCESS_KEY_ID": secret,
                "AWS_SECRET_ACCESS_KEY": "key",
                "AWS_CONFIG_FILE": os.devnull,
                "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
                "AWS_EC2_METADATA_DISABLED": "true",
            }
            for url in ("hf://datasets/me/words/f.parquet", "s3://bucket/f.parquet"):
                with mock.patch.dict(os.environ, environment):
                    self.assertEqual(self.read(url), self.ids)
                self.assertIn(secret, self.server.credentials[-1])
