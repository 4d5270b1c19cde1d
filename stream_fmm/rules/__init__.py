"""Rules that an engineer can check: hyperboxes on a few features, in the sensors' own units.

A model's own boxes lie on learned axes. `induction` refines its answers into a `ruleset`, with the help of made-up
`probes`. The `reader` lists rules and explains answers, in the sentences of `wording`. Rules never change an answer.
"""

from stream_fmm.rules.induction import induce, sample
from stream_fmm.rules.reader import RuleReader, Units
from stream_fmm.rules.ruleset import RuleSet
from stream_fmm.rules.wording import nothing_learned

__all__ = ["RuleReader", "RuleSet", "Units", "induce", "nothing_learned", "sample"]
