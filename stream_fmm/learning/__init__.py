"""What both classifiers share.

An input is laid out by `columns` and kept in a bounded `memory`. From time to time the `learner` calls `fitting`,
which finds a robust `scale` and `axes` for that memory. Together they make the `space` in which rules live.
"""
