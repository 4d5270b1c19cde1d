"""The fuzzy min-max network.

`boxes` is its table of hyperboxes, `growth` expands and contracts them, and `pruning` drops the weak. A `network`
holds them, on `learned_axes` by default or on `input_axes` as in the paper. `scorer` teaches it rows. `classifier`,
which users call, adds `novelty` and readable rules.
"""
