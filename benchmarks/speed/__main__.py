"""Run every speed benchmark, each in a process of its own. The argument is the public data's folder, if any."""

import subprocess
import sys

for name in ("http", "features", "stalls", "learner", "aligner", "evaluate", "first_start"):
    arguments = sys.argv[1:] if name in ("http", "learner") else []
    subprocess.run([sys.executable, "-m", f"benchmarks.speed.{name}", *arguments], check=True)
