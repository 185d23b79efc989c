"""Have Spark write the stream in this folder: generate.py DIR. It needs pyspark and Java.

The stream has ids 0 to 23 in 12 batches, partitioned by id % 2, and its log is compacted after the
tenth. The last batch is written twice, as after a crash between its files and its commit.
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

from pyspark.sql import SparkSession


def main() -> None:
    out, scratch = Path(sys.argv[1]).absolute() / "stream", Path(tempfile.mkdtemp())
    source, written, progress = scratch / "in", scratch / "out", scratch / "progress"
    source.mkdir()
    spark = SparkSession.builder.master("local[1]").getOrCreate()

    def run() -> None:
        rows = spark.readStream.schema("id long, k int").json(str(source))
        sink = rows.writeStream.partitionBy("k").option(
            "checkpointLocation", str(progress)
        )
        sink.trigger(availableNow=True).start(str(written)).awaitTermination()

    for batch in range(12):
        lines = [json.dumps({"id": 2 * batch + k, "k": k}) for k in (0, 1)]
        (source / f"{batch}.json").write_text("\n".join(lines))
        run()
    for folder in (written / "_spark_metadata", progress / "commits"):
        (folder / "11").unlink()
        (folder / ".11.crc").unlink()
    run()
    shutil.rmtree(out, ignore_errors=True)
    shutil.copytree(written, out, ignore=shutil.ignore_patterns("*.crc"))


if __name__ == "__main__":
    main()
