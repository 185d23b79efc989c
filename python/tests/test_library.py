"""Tests libpqgpu as a C programmer meets it, and the page that describes the hand-offs."""

import errno
import functools
import os
import re
import subprocess
import unittest
from pathlib import Path

import pqgpu
from fixtures import FOLDER, LIBRARY, REAL_GPU, ROOT, ROWS, SAMPLE, damaged, mixed, need_driver

SOURCES = ROOT / "cmd" / "libpqgpu"


def run(*command: str | Path, **env: str) -> str:
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | env)
    if done.returncode != 0:
        raise AssertionError(f"{command} gave {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


@functools.cache
def build(source: Path) -> Path:
    program = FOLDER / source.stem
    flags = ["-std=c11", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-g", "-fsanitize=address"]
    link = ["-pthread", f"-L{LIBRARY.parent}", f"-Wl,-rpath,{LIBRARY.parent}", "-lpqgpu"]
    run("cc", *flags, f"-I{SOURCES}", "-o", program, source, *link)
    return program


def run_sanitized(source: Path, *arguments: str | Path) -> str:
    # NVIDIA's driver maps memory where the sanitizer would keep a gap, and does not free all.
    # Its leak check misreads the thread-local storage of a loaded library, such as the emulator.
    options = "protect_shadow_gap=0:detect_leaks=0" if REAL_GPU else "intercept_tls_get_addr=0"
    return run(build(source), *arguments, ASAN_OPTIONS=options)


class TestHeader(unittest.TestCase):
    header = (SOURCES / "pqgpu.h").read_text()

    def test_the_library_exports_the_headers_functions_and_nothing_else(self) -> None:
        symbols = run("nm", "--dynamic", "--defined-only", "--format=posix", LIBRARY)
        declared = re.findall(r"^\w.*\b(pqgpu_\w+)\(", self.header, re.MULTILINE)
        self.assertCountEqual([line.split()[0] for line in symbols.splitlines()], declared)

    def test_the_library_knows_the_headers_options(self) -> None:
        with self.assertRaises(OSError) as raised:
            list(pqgpu.Scan(SAMPLE, nope=1))
        self.assertEqual(raised.exception.errno, errno.EINVAL)
        known = str(raised.exception).partition(": use ")[2].split(", ")
        of_scans = self.header.partition("struct pqgpu_option {")[0]
        self.assertCountEqual(known, re.findall(r'^//   "(\w+)"', of_scans, re.MULTILINE))
        self.assertCountEqual(known, ["path", "monitor", *pqgpu.Options.__annotations__])
        for name in pqgpu.Options.__annotations__:
            self.assertIn(f" {name}: ", pqgpu.Scan.__doc__)


class TestC(unittest.TestCase):
    def consume(self, backend: str) -> None:
        run_sanitized(SOURCES / "testdata" / "consumer.c", backend, mixed(), str(ROWS), damaged())

    def test_odd_releases_and_bad_arguments_on_the_cpu(self) -> None:
        self.consume("cpu")

    def test_odd_releases_and_bad_arguments_on_the_gpu(self) -> None:
        need_driver()
        self.consume("gpu")

    def test_example(self) -> None:
        output = run_sanitized(ROOT / "examples" / "c" / "count.c", SAMPLE, "rating")
        self.assertEqual(output, "8 rows, 2 null\n")


class TestDocs(unittest.TestCase):
    def test_each_excerpt_is_in_the_file_that_is_linked_after_it(self) -> None:
        page = (ROOT / "docs" / "handoffs.md").read_text()
        excerpts = re.findall(r"```(?:go|c)\n([^`]*)```\n\nFrom .*?\((.*?)\)", page)
        self.assertTrue(excerpts)
        for code, link in excerpts:
            source = (ROOT / "docs" / link).read_text()
            self.assertIn(" ".join(code.split()), " ".join(source.split()))
