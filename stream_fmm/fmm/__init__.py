"""The fuzzy min-max network.

`boxes` is its table of rules. `membership` scores an input against them, `growth` expands and contracts them, and
`pruning` drops the weak. `network` runs those steps in order, on `learned_axes` by default or on `input_axes` as in
the paper. `novelty` says when an input is unlike anything learned, and `rulebook` reads rules and answers in the
sensors' own units. `classifier` is what users call.
"""
