"""Have delta-rs change a table at random, and compare each version with pqgpu's: delta.py PQGPU DIR [SEED].

delta-rs reads deletion vectors and column mapping but writes neither, so the last two commits are
made here, after Delta's PROTOCOL.md.
"""

import datetime
import decimal
import json
import random
import shutil
import struct
import subprocess
import sys
import uuid
import zlib
from pathlib import Path
from typing import Any

import deltalake
import pyarrow as pa

ID, PHYSICAL = "delta.columnMapping.id", "delta.columnMapping.physicalName"
START = datetime.datetime(2024, 3, 1, tzinfo=datetime.UTC)
LONG = "x" * 70  # more than statistics keep
FILTERS = [
    "true",
    "code = '007'",
    "code is null or score > 40",
    "hour > timestamp '2024-03-01T00:00:00Z' and price < -3",
    "seen > timestamp '2024-03-01T00:00:00.000150Z'",
    f"name > '{LONG}5'",
    "point.x between 100 and 130",
]


def rows(first: int) -> pa.Table:
    ids = range(first, first + 60)
    return pa.table(
        {
            "id": ids,
            "code": [random.choice(["007", "7", "a b/c%", None]) for _ in ids],
            "hour": [START + datetime.timedelta(hours=i % 2) for i in ids],
            "seen": [START + datetime.timedelta(microseconds=i) for i in ids],
            "name": [f"{LONG}{i}" for i in ids],
            "score": [random.choice([i / 4, None]) for i in ids],
            "price": pa.array(
                [decimal.Decimal(-i) / 50 for i in ids], pa.decimal128(9, 2)
            ),
            "point": [{"x": i, "tags": [str(i)] * (i % 3)} for i in ids],
        }
    )


def change(root: Path, step: int) -> None:
    table, some = deltalake.DeltaTable(root), f"id % 7 = {random.randrange(7)}"
    match step % 7:
        case 0:
            table.delete(some)
        case 1:
            table.update({"score": "id * 2"}, predicate=some)
        case 2:
            table.optimize.compact()
        case 3:
            table.create_checkpoint()
        case 4:
            table.compact_logs(table.version() - 2, table.version())
        case 5:
            table.restore(table.version() - 2)
    more = rows(60 * step + 60).append_column(f"added{step % 2}", [range(60)])
    deltalake.write_deltalake(root, more, mode="append", schema_mode="merge")


def commit(root: Path, *actions: dict[str, Any]) -> None:
    version = deltalake.DeltaTable(root).version() + 1
    lines = "".join(json.dumps(action) + "\n" for action in actions)
    (root / "_delta_log" / f"{version:020}.json").write_text(lines)


def logged(root: Path, kind: str) -> list[list[dict[str, Any]]]:
    """Return the actions of a kind, for each commit that has some."""
    commits = sorted(root.glob("_delta_log/" + "[0-9]" * 20 + ".json"))
    lines = [map(json.loads, log.read_text().splitlines()) for log in commits]
    found = [[a[kind] for a in actions if kind in a] for actions in lines]
    return [actions for actions in found if actions]


def deletion_vector(root: Path, positions: list[int]) -> dict[str, Any]:
    """Write up to 4,096 positions below 65,536, which is one array container of Roaring's."""
    magic, cookie, count = 1681511377, 12346, len(positions)
    bitmap = struct.pack(f"<IIHHI{count}H", cookie, 1, 0, count - 1, 16, *positions)
    data = struct.pack("<IQI", magic, 1, 0) + bitmap
    path = root / f"deletion_vector_{uuid.uuid4()}.bin"
    path.write_bytes(
        struct.pack(">BI", 1, len(data)) + data + struct.pack(">I", zlib.crc32(data))
    )
    place = {"storageType": "p", "pathOrInlineDv": path.as_uri(), "offset": 1}
    return place | {"sizeInBytes": len(data), "cardinality": count}


def delete_rows(root: Path) -> None:
    features = ["deletionVectors", "columnMapping"]
    protocol = {"minReaderVersion": 3, "minWriterVersion": 7}
    protocol |= {"readerFeatures": features, "writerFeatures": features}
    actions = [{"protocol": protocol}]
    for add in logged(root, "add")[-1]:
        count = json.loads(add["stats"])["numRecords"]
        positions = sorted(random.sample(range(count), count // 3 + 1))
        actions.append({"remove": {"path": add["path"], "dataChange": True}})
        vector = deletion_vector(root, positions)
        actions.append({"add": add | {"deletionVector": vector}})
    commit(root, *actions)


def map_columns(root: Path) -> None:
    """Rename id to key, and drop added0 and add it again."""
    metadata = logged(root, "metaData")[-1][0]
    schema = json.loads(metadata["schemaString"])
    fields = {field["name"]: field for field in schema["fields"]}
    every = [*fields.values(), *fields["point"]["type"]["fields"]]
    for number, field in enumerate(every, 1):
        field["metadata"] = {ID: number, PHYSICAL: field["name"]}
    fields["id"]["name"] = "key"
    fields["added0"]["metadata"] = {ID: 99, PHYSICAL: "col-99"}
    metadata["configuration"] = {"delta.columnMapping.mode": "name"}
    commit(root, {"metaData": metadata | {"schemaString": json.dumps(schema)}})


def compare(pqgpu: str, root: Path, version: int) -> None:
    def text(table: pa.Table) -> list[str]:
        return sorted(map(str, table.select(sorted(table.column_names)).to_pylist()))

    query = deltalake.QueryBuilder().register("t", deltalake.DeltaTable(root, version))
    for where in FILTERS:
        # A column hides the filter from delta-rs, which would believe the log's statistics.
        sql = f"select * from (select *, {where} as passes from t)"
        marked = pa.table(query.execute(sql).read_all())
        want = [row for row in marked.to_pylist() if row.pop("passes")]
        flags = ["--table-version", str(version), "--where", where, "--format", "ipc"]
        stream = subprocess.check_output([pqgpu, "cat", *flags, root])
        got = text(pa.ipc.open_stream(stream).read_all())
        if got != sorted(str(dict(sorted(row.items()))) for row in want):
            sys.exit(f"version {version}, {where}: {len(got)} rows, want {len(want)}")


def main() -> None:
    pqgpu, root = sys.argv[1], Path(sys.argv[2]).absolute()
    shutil.rmtree(root, ignore_errors=True)
    random.seed(sys.argv[3] if len(sys.argv) > 3 else 1)
    deltalake.write_deltalake(root, rows(0), partition_by=["code", "hour"])
    for step in range(9):
        change(root, step)
    delete_rows(root)
    map_columns(root)
    versions = deltalake.DeltaTable(root).version() + 1
    for version in range(versions):
        compare(pqgpu, root, version)
    print(f"{versions} versions agree with delta-rs")


if __name__ == "__main__":
    main()
