"""Draw table.py's output for the sweep: chart.py CHART.svg < TABLE. Needs matplotlib."""

import argparse
import re
import sys
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import matplotlib.pyplot as plt

SWEEP = re.compile(r"sweep-(\d+)-rows-(\d+)-kib")
DEVICE_COLUMN = 3


def parse(lines: Iterable[str]) -> dict[int, dict[int, float]]:
    """Return the times to the device, by the KiB in a page and then the rows in a row group."""
    times: dict[int, dict[int, float]] = defaultdict(dict)
    for line in lines:
        cells = [cell.strip() for cell in line.strip("|\n").split("|")]
        if name := SWEEP.fullmatch(cells[0]):
            times[int(name[2])][int(name[1])] = float(cells[DEVICE_COLUMN].replace(",", ""))
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("chart", type=Path)
    chart = parser.parse_args().chart
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "pqgpu", "font.size": 10})
    figure, axes = plt.subplots(figsize=(7, 3.6), layout="constrained")
    for kib, times in sorted(parse(sys.stdin).items()):
        rows = sorted(times)
        axes.plot(rows, [times[n] for n in rows], marker="o", label=f"pages of {kib:,} KiB")
    axes.set(xscale="log", xlabel="rows in a row group", ylabel="milliseconds to the device")
    axes.set_ylim(bottom=0)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(chart, metadata={"Date": None})


if __name__ == "__main__":
    main()
