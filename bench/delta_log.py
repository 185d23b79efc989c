"""Time opening Delta logs of many files, beside delta-rs: delta_log.py PQGPU DIR [FILES].

Each log is read as one commit, as 1,000 commits, and from a checkpoint. No data file is needed.
pqgpu's times are of a whole process, and delta-rs's of its call alone.
"""

import json
import shutil
import statistics
import subprocess
import sys
import time
import uuid
from collections.abc import Callable
from pathlib import Path

import deltalake

REPEATS = 5


def write_log(root: Path, files: int, commits: int) -> None:
    shutil.rmtree(root, ignore_errors=True)
    (root / "_delta_log").mkdir(parents=True)
    types = {"id": "long", "name": "string", "score": "double", "day": "string"}
    fields = [{"name": n, "type": t, "nullable": True, "metadata": {}} for n, t in types.items()]
    metadata = {
        "id": str(uuid.uuid4()),
        "format": {"provider": "parquet", "options": {}},
        "schemaString": json.dumps({"type": "struct", "fields": fields}),
        "partitionColumns": ["day"],
        "configuration": {},
    }
    protocol = {"minReaderVersion": 1, "minWriterVersion": 2}
    actions: list[object] = [{"protocol": protocol}, {"metaData": metadata}]
    for version in range(commits):
        for i in range(files * version // commits, files * (version + 1) // commits):
            stats = {
                "numRecords": 10,
                "minValues": {"id": 10 * i, "name": f"a{i}", "score": 0.5},
                "maxValues": {"id": 10 * i + 9, "name": f"z{i}", "score": 9.5},
                "nullCount": {"id": 0, "name": 0, "score": 0},
            }
            add = {
                "path": f"day={i % 365}/part-00000-{uuid.uuid4()}-c000.snappy.parquet",
                "partitionValues": {"day": str(i % 365)},
                "size": 1000,
                "modificationTime": 0,
                "dataChange": True,
                "stats": json.dumps(stats),
            }
            actions.append({"add": add})
        lines = "".join(json.dumps(action) + "\n" for action in actions)
        (root / "_delta_log" / f"{version:020}.json").write_text(lines)
        actions = []


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def main() -> None:
    pqgpu, root = sys.argv[1], Path(sys.argv[2])
    files = int(sys.argv[3]) if len(sys.argv) > 3 else 100_000
    readers: list[Callable[[], object]] = [
        lambda: subprocess.check_output([pqgpu, "schema", root]),
        lambda: subprocess.check_output([pqgpu, "count", "--where", "id < 0", root]),
        lambda: deltalake.DeltaTable(root),
    ]
    print("| Log | pqgpu opens it | And skips every file by statistics | delta-rs opens it |")
    print("| --- | ---: | ---: | ---: |")
    for name, commits in (("One commit", 1), ("1,000 commits", 1000), ("A checkpoint", 1000)):
        write_log(root, files, commits)
        if "checkpoint" in name:
            deltalake.DeltaTable(root).create_checkpoint()
        turns = [[seconds(reader) for reader in readers] for _ in range(REPEATS)]
        medians = [f"{1000 * statistics.median(each):,.0f}" for each in zip(*turns, strict=True)]
        print(f"| {name} | {' | '.join(medians)} |")


if __name__ == "__main__":
    main()
