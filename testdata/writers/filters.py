"""Write rows, and which of them DuckDB finds for some filters: filters.py FOLDER."""

import json
import random
import sys
from collections.abc import Callable, Iterator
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
ATOMS = [*"abkséσ😀.", "[a-k]", r"\pL", r"\W", "(?i:k)", "(?i:σ)", "(a|bk)", "^", "$"]
ROWS = 5000
rng = random.Random(1)


def maybe(make: Callable[[], object]) -> object:
    return None if rng.random() < 0.15 else make()


def some(make: Callable[[], object]) -> object:
    return maybe(lambda: [maybe(make) for _ in range(rng.randrange(4))])


def small() -> int:
    return rng.randrange(4)


def table() -> pa.Table:
    def span() -> object:
        return {"name": maybe(lambda: rng.choice("ab")), "codes": some(small)}

    def labels() -> object:
        return [(key, maybe(small)) for key in rng.sample("abc", small())]

    def text() -> object:
        return "".join(rng.choices(LETTERS, k=rng.randrange(5)))

    rows = range(ROWS)
    map_type = pa.map_(pa.string(), pa.int64())
    return pa.table(
        {
            "id": rows,
            "s": [maybe(text) for _ in rows],
            "tags": [some(small) for _ in rows],
            "labels": pa.array([maybe(labels) for _ in rows], map_type),
            "spans": [some(span) for _ in rows],
        }
    )


def text_filter() -> str:
    pattern = "".join(rng.choices([*LETTERS, *"%%%%%%%___"], k=rng.randrange(5)))
    atoms = rng.choices(ATOMS, k=1 + small())
    regexp = "".join(f"(?:{a}){rng.choice(['', '', '*', '+', '{2}'])}" for a in atoms)
    return rng.choice(
        [f"s {op} '{pattern}'" for op in ("like", "ilike", "not like", "not ilike")]
        + [f"s {op} '{pattern}a%' escape '\\'" for op in ("like", "ilike")]
        + [f"{function}(s, '{pattern}')" for function in ("contains", "ends_with")]
        + [f"{negation}regexp_matches(s, '{regexp}')" for negation in ("", "not ")] * 2
    )


def nested_filters() -> Iterator[tuple[str, str]]:
    """Yield filters in pqgpu's words and in DuckDB's."""
    for n in range(4):
        for same in (
            f"list_contains(tags, {n})",
            f"len(tags) > {n}",
            f"labels['a'] = {n}",
            f"labels['b'] is null or len(spans) = {n}",
        ):
            yield same, same
        for test in (
            f"s.name = 'a' and list_contains(s.codes, {n})",
            f"s.name is null or len(s.codes) < {n}",
        ):
            theirs = f"len(list_filter(spans, lambda s: {test})) > 0"
            yield f"exists(spans, s -> {test})", theirs


def main() -> None:
    folder, rows = Path(sys.argv[1]), table()
    folder.mkdir(parents=True, exist_ok=True)
    pq.write_table(rows, folder / "rows.parquet", row_group_size=ROWS // 3)
    filters = {text: text for text in (text_filter() for _ in range(600))}
    for ours, theirs in nested_filters():
        filters |= {ours: theirs, f"not ({ours})": f"not ({theirs})"}
    found = {
        ours: sorted(row[0] for row in duckdb.from_arrow(rows).filter(sql).fetchall())
        for ours, sql in filters.items()
    }
    (folder / "found.json").write_text(json.dumps(found))


if __name__ == "__main__":
    main()
