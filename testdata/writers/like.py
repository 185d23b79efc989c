"""Write strings, and which of them DuckDB finds for some patterns: like.py FOLDER."""

import json
import random
import sys
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

LETTERS = [
    *"aaAbkKiIsS%_\\",
    "\u212a",
    "\u0130",
    "\u0131",
    "\u017f",
    *"ßẞéÉσςΣ😀",
    "e\u0301",
]


def main() -> None:
    folder, rng = Path(sys.argv[1]), random.Random(1)
    texts = ["".join(rng.choices(LETTERS, k=rng.randrange(5))) for _ in range(5000)]
    table = pa.table({"id": range(len(texts) + 1), "s": [*texts, None]})
    folder.mkdir(parents=True, exist_ok=True)
    pq.write_table(table, folder / "strings.parquet")
    found = {}
    for _ in range(400):
        pattern = "".join(rng.choices([*LETTERS, *"%%%%%%%___"], k=rng.randrange(5)))
        where = rng.choice(
            [f"s {op} '{pattern}'" for op in ("like", "ilike", "not like", "not ilike")]
            + [f"s {op} '{pattern}a%' escape '\\'" for op in ("like", "ilike")]
            + [f"{function}(s, '{pattern}')" for function in ("contains", "ends_with")]
        )
        found[where] = sorted(
            row[0] for row in duckdb.from_arrow(table).filter(where).fetchall()
        )
    (folder / "found.json").write_text(json.dumps(found))


if __name__ == "__main__":
    main()
