"""Write a Delta table, and what delta-rs says of each of its versions: delta.py DIR.

delta-rs writes the first files. It reads deletion vectors and column mapping but writes neither, so
those commits are made here, after Delta's PROTOCOL.md. The files, positions and rows that the Go
test is given all come from delta-rs's reading of the log.
"""

import datetime
import json
import random
import shutil
import struct
import sys
import uuid
import zlib
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import deltalake
import pyarrow as pa
import pyarrow.parquet as pq

ID, PHYSICAL = "delta.columnMapping.id", "delta.columnMapping.physicalName"
DAYS = [datetime.date(2024, 3, 1), datetime.date(2024, 3, 2), None]


def commit(root: Path, *actions: dict[str, Any]) -> None:
    version = deltalake.DeltaTable(root).version() + 1
    lines = "".join(json.dumps(action) + "\n" for action in actions)
    (root / "_delta_log" / f"{version:020}.json").write_text(lines)


def logged(root: Path, kind: str) -> list[dict[str, Any]]:
    lines = (
        x
        for log in sorted(root.glob("_delta_log/*.json"))
        for x in log.read_text().splitlines()
    )
    return [action[kind] for action in map(json.loads, lines) if kind in action]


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
    versions = {"minReaderVersion": 3, "minWriterVersion": 7}
    actions = [
        {
            "protocol": versions
            | {"readerFeatures": features, "writerFeatures": features}
        }
    ]
    for add in logged(root, "add")[1:]:
        rows = json.loads(add["stats"])["numRecords"]
        vector = deletion_vector(root, sorted(random.sample(range(rows), rows // 3)))
        actions.append({"remove": {"path": add["path"], "dataChange": True}})
        actions.append({"add": add | {"deletionVector": vector}})
    commit(root, *actions)


def map_columns(root: Path) -> None:
    """Rename id to key, drop name and add it again, and add a file that has the new one."""
    metadata = logged(root, "metaData")[-1]
    schema = json.loads(metadata["schemaString"])
    for number, field in enumerate(schema["fields"], 1):
        field["metadata"] = {ID: number, PHYSICAL: field["name"]}
    fields = {field["name"]: field for field in schema["fields"]}
    fields["id"]["name"], fields["name"]["metadata"] = "key", {ID: 9, PHYSICAL: "col-9"}
    configuration = {"delta.columnMapping.mode": "name"}
    metadata |= {"schemaString": json.dumps(schema), "configuration": configuration}

    stored = [("col-9", pa.string(), "9"), ("id", pa.int64(), "1")]
    with_ids = pa.schema(
        pa.field(n, t, metadata={"PARQUET:field_id": i}) for n, t, i in stored
    )
    path = root / "mapped.parquet"
    pq.write_table(pa.table([["new", "newer"], [-1, -2]], schema=with_ids), path)
    add = {
        "path": path.name,
        "size": path.stat().st_size,
        "partitionValues": {"day": "2024-04-01"},
    }
    add |= {"modificationTime": 0, "dataChange": True}
    commit(root, {"metaData": metadata}, {"add": add})


def describe(root: Path) -> dict[str, Any]:
    table = deltalake.DeltaTable(root)
    deleted = {
        Path(vector["filepath"]).name: [
            i for i, k in enumerate(vector["selection_vector"]) if not k
        ]
        for vector in pa.table(table.deletion_vectors()).to_pylist()
    }
    files = [
        {
            "name": str(root / unquote(add["path"])),
            "size": add["size_bytes"],
            "partition": {"day": add["partition.day"]},
            "deleted": deleted.get(Path(add["path"]).name),
        }
        for add in pa.table(table.get_add_actions(flatten=True)).to_pylist()
    ]
    rows = pa.table(
        deltalake.QueryBuilder().register("t", table).execute("select * from t")
    )
    fields = json.loads(table.schema().to_json())["fields"]
    return {"fields": fields, "files": files, "rows": rows.to_pylist()}


def main() -> None:
    root = Path(sys.argv[1]).absolute()
    shutil.rmtree(root, ignore_errors=True)
    random.seed(1)
    for start in (0, 3000):
        ids = range(start, start + 3000)
        columns = {
            "id": ids,
            "name": [f"n{i}" for i in ids],
            "day": [DAYS[i % 3] for i in ids],
        }
        rows = pa.table(columns | ({"score": [i / 4 for i in ids]} if start else {}))
        deltalake.write_deltalake(
            root, rows, mode="append", partition_by="day", schema_mode="merge"
        )
    versions = [describe(root)]
    for change in (delete_rows, map_columns):
        change(root)
        versions.append(describe(root))
    (root / "versions.json").write_text(json.dumps(versions, default=str))


if __name__ == "__main__":
    main()
