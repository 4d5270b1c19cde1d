"""After the warm-up, no request waits for a kernel to be compiled."""

import subprocess
import sys

PROGRAM = """
import sys
from numba.extending import is_jitted
from service.process.warmup import warm_up
from tests.pipeline.plant import pumps, running, send, teach

def variants():
    modules = [module for name, module in sys.modules.items() if name.startswith("stream_fmm")]
    return {own: len(own.signatures) for module in modules for own in vars(module).values() if is_jitted(own)}

warm_up()
warm, pipeline = variants(), pumps(4, 1)
teach(pipeline, "a", 0, 400, "normal")
teach(pipeline, "a", 400, 430, "leak")
send(pipeline, "a", 440, 441)
pipeline.ingest("a", running(430, 440) | {"heat": ([3, 1e9, None], [None, 1, 2])})
pipeline.stream("a").state()
for number in range(300):
    pipeline.learn([{"x": number % 7, "y": number % 11, f"z{number % 2}": 1}], [number % 3])
pipeline.model.predict([{"x": 1}])
assert warm
print([own for own, count in variants().items() if count != warm.get(own, 0)])
"""


def test_ordinary_use_compiles_nothing_more():
    assert subprocess.check_output([sys.executable, "-c", PROGRAM], text=True).strip() == "[]"
