"""Recorded samples and labels, from a file to a frame, a score or a server.

A file travels one way: `tables` reads its rows, `timing` and `layout` give each column a role, `convert` and
`readings` turn cells into numbers, `clocks` mends the times, and `spool` sorts in bounded memory. `recording`
runs those in turn, for `frame`, `evaluate` and `replay`.
"""
