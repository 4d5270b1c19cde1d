"""`stream-fmm evaluate` on ten million rows of CSV, beside polars reading the same file.

Both run as whole commands, and the best of a few runs counts. polars' time inside its process is shown too.
With `--replay ROWS`, a shuffled file of that many rows is replayed into a server instead, to measure memory.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.report import print_table
from service.process.launch import ServerProcess

Rows = Callable[[np.ndarray, int], pl.DataFrame]

ORIGIN = 1_700_000_000
STREAMS = 4
EPISODE_SECONDS = 600
CLASSES = ["normal", "leak", "normal", "wear", "normal", "cavitation"]
RATES = {"shake x": 100, "shake y": 100, "shake z": 100, "pressure": 10, "flow": 10, "temperature": 1}
# The sensor and the time of each row in one second of the long file.
_SECOND = sorted((tick / rate, index) for index, rate in enumerate(RATES.values()) for tick in range(rate))
_CHUNK_ROWS = 2_000_000
_READ = """
import sys, time, polars
start = time.perf_counter()
polars.read_csv(sys.argv[1])
print(time.perf_counter() - start)
"""
# A child's resource usage starts from its parent's peak, so the command reports its own as it ends (Linux).
_WITH_STATUS = """
import atexit, pathlib, service.cli
atexit.register(lambda: print(pathlib.Path("/proc/self/status").read_text()))
service.cli.main()
"""


def readings(seconds: np.ndarray, sensor: np.ndarray | int, random: np.random.Generator) -> np.ndarray:
    """Noise whose level and spread depend a little on the class."""
    kinds = np.array([CLASSES.index(label) for label in CLASSES])
    effect = np.sin(kinds[(seconds // EPISODE_SECONDS).astype(int) % len(CLASSES)] * (1 + sensor))
    return (10 + 0.2 * effect + (1 + 0.1 * effect) * random.standard_normal(len(seconds))).round(4)


def stream_names(numbers: np.ndarray) -> pl.Series:
    return "pump " + pl.Series(numbers).cast(pl.String)


def long_rows(rows: np.ndarray, total: int) -> pl.DataFrame:
    stream, row = np.divmod(rows, -(-total // STREAMS))
    second, place = np.divmod(row, len(_SECOND))
    offsets, sensors = (np.array(column)[place] for column in zip(*_SECOND, strict=True))
    return pl.DataFrame(
        {
            "stream": stream_names(stream),
            "sensor": pl.Series(list(RATES)).gather(sensors),
            "time": (ORIGIN + second + offsets).round(2),
            "value": readings(second + offsets, sensors, np.random.default_rng(rows[0])),
        }
    )


def wide_rows(rows: np.ndarray, total: int) -> pl.DataFrame:
    stream, row = np.divmod(rows, -(-total // STREAMS))
    random = np.random.default_rng(rows[0])
    columns = {name: readings(row / 100, index, random) for index, name in enumerate(RATES)}
    return pl.DataFrame({"stream": stream_names(stream), "time": (ORIGIN + row / 100).round(2), **columns})


def dated_rows(rows: np.ndarray, total: int) -> pl.DataFrame:
    milliseconds = (pl.col("time") * 1000).round().cast(pl.Int64)
    return long_rows(rows, total).with_columns(milliseconds.cast(pl.Datetime("ms", "UTC")))


def write_files(folder: Path, make: Rows, total: int, shuffled: bool = False) -> tuple[Path, Path]:
    samples, labels = folder / "samples.csv", folder / "labels.csv"
    with samples.open("wb") as file:
        for first in range(0, total, _CHUNK_ROWS):
            rows = np.arange(first, min(total, first + _CHUNK_ROWS))
            # A large prime stride visits every row once, in no useful order.
            make(rows * 2_654_435_761 % total if shuffled else rows, total).write_csv(
                file, include_header=not first
            )
    seconds = total / STREAMS / (100 if make is wide_rows else len(_SECOND))
    starts = np.arange(0, seconds, EPISODE_SECONDS)
    names = [CLASSES[index % len(CLASSES)] for index in range(len(starts))]
    ranges = {"start": ORIGIN + starts, "end": ORIGIN + starts + EPISODE_SECONDS, "label": names}
    pl.DataFrame(ranges).write_csv(labels)
    return samples, labels


def run(*arguments: str | Path) -> tuple[float, str]:
    start = time.perf_counter()
    output = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=True).stdout
    return time.perf_counter() - start, output


def compare(folder: Path, total: int, repeats: int) -> Iterator[list[str]]:
    for name, make in {
        "long": long_rows,
        "long, ISO dates": dated_rows,
        "wide, 6 sensors": wide_rows,
    }.items():
        samples, labels = write_files(folder, make, total)
        reads = [run("-c", _READ, samples) for _ in range(repeats)]
        peer, alone = min(seconds for seconds, _ in reads), min(float(text) for _, text in reads)
        ours, text = min(
            run("-m", "service.cli", "evaluate", samples, "--labels", labels, "--json")
            for _ in range(repeats)
        )
        figures = [
            f"{ours:.2f} s",
            f"{peer:.2f} s",
            f"{ours / peer:.1f}x",
            f"{alone:.2f} s",
            f"{ours / alone:.1f}x",
        ]
        yield [name, f"{json.loads(text)['windows']:,}", *figures]


def measure_replay(folder: Path, total: int) -> None:
    samples, labels = write_files(folder, long_rows, total, shuffled=True)
    with ServerProcess(folder / "data") as server:
        seconds, text = run(
            "-c", _WITH_STATUS, "replay", samples, "--labels", labels, "--url", server.url, "--json"
        )
    accepted = json.JSONDecoder().raw_decode(text)[0]["accepted"]
    peak = int(text.partition("VmHWM:")[2].split()[0]) / 1024
    print("| Rows, shuffled | File | Accepted | Time | Peak memory |\n" + "|---" * 5 + "|")
    print(
        f"| {total:,} | {samples.stat().st_size / 1e9:.1f} GB | {accepted:,} "
        f"| {seconds:.0f} s | {peak:.0f} MiB |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("--replay", type=int, metavar="ROWS")
    arguments = parser.parse_args(None if __name__ == "__main__" else [])
    with tempfile.TemporaryDirectory() as folder:
        if arguments.replay:
            measure_replay(Path(folder), arguments.replay)
        else:
            header = ["File", "Windows", "evaluate", "polars", "Ratio", "polars, read alone", "Ratio"]
            print_table("Files", header, compare(Path(folder), arguments.rows, arguments.repeats))


if __name__ == "__main__":
    main()
