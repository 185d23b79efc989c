"""The benchmarks' tables. Each function makes n rows from a random generator."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

Rng = np.random.Generator


@cache
def words(count: int, suffix: str) -> pa.Array:
    """A fixed vocabulary with English letter frequencies."""
    rng = np.random.default_rng(count)
    letters = np.array(list("eeeeeeetttttaaaaooooiiiinnnnssshhhrrrddllcumwfgypbvk"))
    return pa.array("".join(rng.choice(letters, n)) + suffix for n in rng.integers(2, 11, count))


def zipf(rng: Rng, values: pa.Array, n: int) -> pa.Array:
    ranks = np.exp(rng.random(n, np.float32) * np.log(len(values))).astype(np.int32) - 1
    return values.take(np.minimum(ranks, len(values) - 1))


def text(rng: Rng, lengths: npt.NDArray[np.int64], vocabulary: pa.Array) -> pa.Array:
    """Strings of the given lengths, cut from running text."""
    offsets = np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32)
    shortest_mean = pc.mean(pc.binary_length(vocabulary[:8])).as_py() * 0.75
    pool = zipf(rng, vocabulary, int(offsets[-1] / shortest_mean) + 64).buffers()[2]
    assert pool.size >= offsets[-1]
    return pa.StringArray.from_buffers(len(lengths), pa.py_buffer(offsets), pool)


def with_nulls(rng: Rng, array: pa.Array, share: float) -> pa.Array:
    return pc.if_else(pa.array(rng.random(len(array)) < share), None, array)


def pick(rng: Rng, values: list[str], n: int) -> pa.Array:
    return pa.array(values).take(rng.integers(0, len(values), n))


def comments(rng: Rng, n: int) -> pa.Table:
    """Shaped like TPC-H's o_comment: 19 to 78 bytes from a small vocabulary."""
    return pa.table({"comment": text(rng, rng.integers(19, 79, n), words(250, " "))})


def lineitem(rng: Rng, n: int) -> pa.Table:
    """Shaped like TPC-H's lineitem; not dbgen's data."""

    def money(high: int) -> pa.Array:
        cents = np.zeros((n, 2), np.int64)
        cents[:, 0] = rng.integers(0, high, n)
        return pa.Array.from_buffers(pa.decimal128(15, 2), n, [None, pa.py_buffer(cents)])

    def date() -> pa.Array:
        return pa.array(rng.integers(8036, 10562, n, np.int32), pa.date32())

    return pa.table(
        {
            "orderkey": np.cumsum(rng.random(n) < 0.25) + rng.integers(1 << 30),
            "partkey": rng.integers(1, 2_000_000, n),
            "suppkey": rng.integers(1, 100_000, n),
            "linenumber": rng.integers(1, 8, n, np.int32),
            "quantity": money(50),
            "extendedprice": money(10_000_000),
            "discount": money(11),
            "tax": money(9),
            "returnflag": pick(rng, ["A", "N", "R"], n),
            "linestatus": pick(rng, ["F", "O"], n),
            "shipdate": date(),
            "commitdate": date(),
            "receiptdate": date(),
            "shipinstruct": pick(
                rng, ["DELIVER IN PERSON", "COLLECT COD", "NONE", "TAKE BACK RETURN"], n
            ),
            "shipmode": pick(rng, ["REG AIR", "AIR", "RAIL", "SHIP", "TRUCK", "MAIL", "FOB"], n),
            "comment": text(rng, rng.integers(10, 44, n), words(250, " ")),
        }
    )


def logs(rng: Rng, n: int) -> pa.Table:
    """Web logs: nullable strings of skewed length, one mostly null, one from a dictionary."""
    paths = words(20_000, "/")

    def url() -> pa.Array:
        lengths = np.minimum(rng.lognormal(3.6, 0.8, n), 4000).astype(np.int64)
        return pc.binary_join_element_wise("https://example.org", text(rng, lengths, paths), "/")

    agents = text(rng, rng.integers(60, 130, 3000), words(120, " "))
    return pa.table(
        {
            "time": pa.array(
                np.cumsum(rng.integers(0, 2000, n)) + 1_700_000_000_000_000, pa.timestamp("us")
            ),
            "status": rng.choice(np.array([200, 200, 200, 304, 404, 500], np.int16), n),
            "url": url(),
            "referer": with_nulls(rng, url(), 0.4),
            "agent": with_nulls(rng, zipf(rng, agents, n), 0.02),
            "search": with_nulls(rng, text(rng, rng.integers(0, 24, n), words(20_000, " ")), 0.9),
            "bot": rng.random(n) < 0.1,
        }
    )


def documents(rng: Rng, n: int) -> pa.Table:
    """A training corpus: documents of about 3 KB with a long tail."""
    lengths = np.minimum(rng.lognormal(7.5, 1.0, n), 500_000).astype(np.int64)
    return pa.table({"text": text(rng, lengths, words(50_000, " ")), "score": rng.random(n)})


def nested(rng: Rng, n: int) -> pa.Table:
    """Events with a list of strings, a list of token ids and a nullable struct."""

    def lists(longest: int, items: Callable[[int], Any]) -> pa.Array:
        offsets = np.concatenate([[0], np.cumsum(rng.integers(0, longest, n))]).astype(np.int32)
        return pa.ListArray.from_arrays(offsets, items(int(offsets[-1])))

    name = text(rng, rng.integers(5, 30, n), words(20_000, " "))
    return pa.table(
        {
            "tags": lists(8, lambda k: text(rng, rng.integers(4, 20, k), words(5000, "-"))),
            "tokens": lists(
                32, lambda k: zipf(rng, pa.array(np.arange(50_000, dtype=np.int32)), k)
            ),
            "user": pa.StructArray.from_arrays(
                [pa.array(rng.integers(0, 1 << 40, n)), name],
                ["id", "name"],
                mask=pa.array(rng.random(n) < 0.1),
            ),
        }
    )


def wide(rng: Rng, n: int) -> pa.Table:
    """2,000 columns: floats, small integers and strings in turn."""
    kinds: list[Callable[[], Any]] = [
        lambda: rng.random(n),
        lambda: rng.integers(0, 1000, n),
        lambda: zipf(rng, words(250, ""), n),
    ]
    return pa.table({f"c{i}": kinds[i % len(kinds)]() for i in range(2000)})


def features(rng: Rng, n: int) -> pa.Table:
    """A feature table of 1,000 floats, a tenth of them null."""
    columns = (pa.array(rng.standard_normal(n, np.float32)) for _ in range(1000))
    return pa.table({f"f{i}": with_nulls(rng, column, 0.1) for i, column in enumerate(columns)})


def sparse(rng: Rng, n: int) -> pa.Table:
    """Numbers and strings of which 99% are null."""
    rows = pa.array(rng.integers(0, n // 100, n), mask=rng.random(n) < 0.99)
    values = comments(rng, n // 100).append_column("number", pa.array(rng.random(n // 100)))
    return values.take(rows)


def empty_strings(_: Rng, n: int) -> pa.Table:
    return pa.table({"empty": pa.repeat("", n)})


def false_lengths(rng: Rng, n: int) -> pa.Table:
    """Binary values made of small 32-bit numbers, each of which would pass for a length."""
    offsets = np.concatenate([[0], np.cumsum(4 * rng.integers(1, 24, n))]).astype(np.int32)
    data = 4 * rng.integers(0, 24, int(offsets[-1]) // 4, np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.table({"value": pa.Array.from_buffers(pa.binary(), n, buffers)})


def web_text(rng: Rng, n: int) -> pa.Table:
    """FineWeb's nine columns."""
    lengths = np.minimum(rng.lognormal(7.5, 1.0, n), 500_000).astype(np.int64)
    urls = text(rng, rng.integers(20, 90, n), words(20_000, "/"))
    ids = pa.array(f"<urn:uuid:{a:016x}{b:016x}>" for a, b in rng.integers(0, 1 << 63, (n, 2)))
    return pa.table(
        {
            "text": text(rng, lengths, words(50_000, " ")),
            "id": ids,
            "dump": pick(rng, ["CRAWL-2024-10"], n),
            "url": pc.binary_join_element_wise("https://example.org", urls, "/"),
            "date": pc.cast(
                pa.array(rng.integers(0, 1 << 20, n) + 1_700_000_000, pa.timestamp("s")),
                pa.string(),
            ),
            "file_path": zipf(rng, text(rng, np.full(200, 130), words(120, "-")), n),
            "language": pick(rng, ["en"], n),
            "language_score": rng.random(n),
            "token_count": lengths // 4,
        }
    )


def embeddings(rng: Rng, n: int) -> pa.Table:
    values = pa.array(rng.standard_normal(n * 768, np.float32))
    vectors = pa.ListArray.from_arrays(np.arange(n + 1, dtype=np.int32) * 768, values)
    return pa.table({"id": rng.integers(0, 1 << 40, n), "embedding": vectors})


def tokens(rng: Rng, n: int) -> pa.Table:
    """Token ids of documents that have been cut at 1,024."""
    offsets = np.concatenate([[0], np.cumsum(np.minimum(rng.lognormal(6, 1, n), 1024), dtype=int)])
    ids = zipf(rng, pa.array(np.arange(50_000, dtype=np.int32)), int(offsets[-1]))
    return pa.table({"tokens": pa.ListArray.from_arrays(offsets.astype(np.int32), ids)})


def media(rng: Rng, n: int) -> pa.Table:
    """Incompressible values of about 100 KB, as images are."""
    offsets = np.concatenate([[0], np.cumsum(rng.integers(40_000, 160_000, n))]).astype(np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(rng.bytes(int(offsets[-1])))]
    image = pa.StructArray.from_arrays([pa.Array.from_buffers(pa.binary(), n, buffers)], ["bytes"])
    return pa.table({"image": image, "label": rng.integers(0, 1000, n)})


def clicks(rng: Rng, n: int) -> pa.Table:
    """105 columns as in ClickBench: mostly small integers, some ids, mostly empty strings."""

    def rare() -> pa.Array:
        return pc.fill_null(with_nulls(rng, zipf(rng, words(250, ""), n), 0.9), "")

    def url() -> pa.Array:
        return text(rng, rng.integers(10, 140, n), words(20_000, "/"))

    codes = pa.array(np.arange(3000, dtype=np.int32))
    columns: dict[str, Any] = {
        f"flag{i}": (rng.random(n) < 0.1).astype(np.int16) for i in range(48)
    }
    columns |= {f"code{i}": zipf(rng, codes, n) for i in range(23)}
    columns |= {f"id{i}": rng.integers(0, 1 << 62, n) for i in range(6)}
    columns |= {f"tag{i}": rare() for i in range(24)}
    columns |= {f"url{i}": url() for i in range(4)}
    return pa.table(columns)


def source_code(root: Path, size: float) -> pa.Table:
    """Real text: up to about size bytes of the source files under root, one to a row."""
    suffixes = {".py", ".h", ".hpp", ".cuh", ".c", ".go", ".md", ".rst"}
    names, texts = [], []
    for path in sorted(root.rglob("*")):
        if size >= 0 and path.suffix in suffixes and path.is_file():
            names.append(str(path.relative_to(root)))
            texts.append(path.read_bytes()[:1_000_000].decode(errors="replace"))
            size -= len(texts[-1])
    return pa.table({"path": names, "content": texts})


def traces(rng: Rng, n: int) -> pa.Table:
    """Shaped like Grafana Tempo's blocks: a row is a trace, with lists of lists of spans."""

    def lists(mean: int, count: int, items: Callable[[int], pa.Array]) -> pa.Array:
        offsets = np.concatenate([[0], np.cumsum(rng.integers(1, 2 * mean, count))])
        return pa.ListArray.from_arrays(offsets.astype(np.int32), items(int(offsets[-1])))

    def struct(**fields: object) -> pa.Array:
        return pa.StructArray.from_arrays(list(fields.values()), list(fields))

    def attributes(k: int) -> pa.Array:
        keys = pick(rng, ["http.method", "http.route", "db.system", "peer", "region", "pod"], k)
        return struct(Key=keys, Value=zipf(rng, words(5000, ""), k))

    def spans(k: int) -> pa.Array:
        return struct(
            SpanID=rng.integers(0, 1 << 62, k),
            Name=zipf(rng, words(250, ""), k),
            DurationNano=rng.lognormal(14, 2, k).astype(np.int64),
            Attrs=lists(3, k, attributes),
        )

    def resources(k: int) -> pa.Array:
        return struct(ServiceName=zipf(rng, words(120, ""), k), Spans=lists(4, k, spans))

    return pa.table({"TraceID": rng.integers(0, 1 << 62, n), "rs": lists(2, n, resources)})


def events(rng: Rng, n: int) -> pa.Table:
    """An id, and a struct with the same id that a writer may store as a VARIANT."""
    ids = pa.array(rng.integers(0, 1 << 40, n))
    user = pa.StructArray.from_arrays(
        [pa.array(rng.integers(0, 1 << 20, n)), zipf(rng, words(20_000, ""), n)], ["id", "name"]
    )
    fields = {"id": ids, "kind": zipf(rng, words(120, ""), n), "ms": rng.random(n), "user": user}
    event = pa.StructArray.from_arrays(list(fields.values()), list(fields))
    return pa.table({"id": ids, "event": event})
