"""Recorded samples and labels, from a file to a score or a server.

A file travels one way: `tables` reads its rows, `layout` gives each column a role, `convert` and `blocks`
turn rows into numbers, `spool` sorts them in bounded memory, and `survey` infers the periods. `recording`
runs those in turn. `steps` then plays the recording, with late labels, for `evaluate` or `replay`.
"""
