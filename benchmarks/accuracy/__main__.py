"""Run every accuracy benchmark."""

from benchmarks.accuracy import ablation, paper, rows, sensors, trust
from benchmarks.report import data_folder

folder = data_folder(__doc__)
for benchmark in (sensors, rows, ablation, trust, paper):
    benchmark.main(folder)
