"""Compile each Go example of the manual, and check its links. An example may leave variables unused."""

import json
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PAGES = [
    ROOT / "README.md",
    ROOT / "CHANGELOG.md",
    *sorted((ROOT / "docs").glob("*.md")),
]
OURS, ARROW = "github.com/pqgpu/parquet-gpu/", "github.com/apache/arrow-go/v18/"
IMPORTS = {
    ".": [
        *[
            "context",
            "errors",
            "fmt",
            "log",
            "strings",
            "time",
            ARROW + "arrow",
            ARROW + "arrow/array",
        ],
        *(OURS + name for name in ["arrowdev", "filter", "pages", "pqgpu", "pqhttp"]),
    ],
    "pqblob": ["gocloud.dev/blob", OURS + "pqblob", OURS + "pqblob/buckets"],
    "pqbeam": ["github.com/apache/beam/sdks/v2/go/pkg/beam", OURS + "pqbeam"],
    "pqiceberg": [
        "github.com/apache/iceberg-go",
        "github.com/apache/iceberg-go/table",
        OURS + "pqiceberg",
    ],
}
# What the examples take as given, in each module.
GIVEN = {
    ".": """
        type User struct{}
        func check(error) {}
        var (ctx context.Context; file *pqgpu.File; dataset, logs *pqgpu.Dataset; store pqgpu.Store
            reader *pqgpu.RecordReader; batch *arrowdev.Batch; schema *arrow.Schema; slow filter.Predicate
            path, email string; epoch uint64; rank, worldSize int; rowsDone int64
            deletedIn func(context.Context, string) ([]int64, error))""",
    "pqbeam": "var s beam.Scope",
    "pqiceberg": "var orders *table.Table",
}


def program(module: str, code: str) -> str:
    """Put an example's statements in a function, after any imports and declarations."""
    declared = r"^(?:import .*|func .*\{ .* \}|func .*\{\n(?:.*\n)*?\})$"
    imports = [
        f'import "{path}"'
        for path in dict.fromkeys(IMPORTS["."] + IMPORTS[module])
        if f'"{path}"\n' not in code
    ]
    # A name that is declared twice, as reader or err may be, is only shadowed in a block of its own.
    body = re.sub(
        r"^(\w[\w, ]* :=)",
        r"{\n\1",
        re.sub(declared, "", code, flags=re.MULTILINE),
        flags=re.MULTILINE,
    )
    end = "}" * len(re.findall(r"^\w[\w, ]* :=", body, re.MULTILINE))
    given = [GIVEN.get(each, "") for each in dict.fromkeys([".", module])]
    parts = [
        "package manual",
        *imports,
        *re.findall(declared, code, re.MULTILINE),
        *given,
    ]
    return "\n".join([*parts, f"func _() error {{\n{body}\n{end}\nreturn nil\n}}\n"])


def compile_errors(folder: Path) -> Iterator[str]:
    files: dict[str, dict[str, str]] = defaultdict(dict)
    for page in PAGES:
        # The others are excerpts of programs that are compiled, which test-handoffs checks.
        for i, code in enumerate(
            re.findall(
                r"```go\n((?:(?!```).)*)```(?!\n\nFrom)", page.read_text(), re.DOTALL
            )
        ):
            module = next((m for m in list(IMPORTS)[1:] if m in code), ".")
            (source := folder / f"{page.stem}{i}.go").write_text(program(module, code))
            files[module][
                str(ROOT / module / "manual" / source.stem / "example.go")
            ] = str(source)
    for module, own in files.items():
        (overlay := folder / "overlay.json").write_text(json.dumps({"Replace": own}))
        packages = [str(Path(path).parent) for path in own]
        command = [
            "go",
            "-C",
            ROOT / module,
            "build",
            "-gcflags=-e",
            "-overlay",
            overlay,
            *packages,
        ]
        lines = subprocess.run(
            command, capture_output=True, text=True, check=False
        ).stderr.splitlines()
        yield from (
            line
            for line in lines
            if not re.search(r"^#|and not used|^go: downloading", line)
        )


def broken_links() -> Iterator[str]:
    for page in PAGES:
        for path, anchor in re.findall(
            r"\]\((?!https?:)([^)#]*)#?([^)]*)\)",
            re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL),
        ):
            target = page.parent / path if path else page
            headings = (
                re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                if anchor and target.exists()
                else []
            )
            anchors = [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
                for heading in headings
            ]
            if not target.exists() or (anchor and anchor not in anchors):
                yield f"{page.name}: no {path}#{anchor}"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        sys.exit("\n".join([*broken_links(), *compile_errors(Path(name))]) or None)
