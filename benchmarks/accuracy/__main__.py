"""Run every accuracy benchmark."""

from benchmarks.accuracy import ablation, paper, rows, rules, sensors
from benchmarks.report import data_folder

folder = data_folder(__doc__)
for benchmark in (sensors, rows, rules, ablation, paper):
    benchmark.main(folder)
