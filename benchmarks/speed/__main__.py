"""Run every speed benchmark, each in a process of its own. Arguments go to the learner's."""

import subprocess
import sys

for name, *arguments in (["learner", *sys.argv[1:]], ["aligner"], ["http"], ["evaluate"]):
    subprocess.run([sys.executable, "-m", f"benchmarks.speed.{name}", *arguments], check=True)
