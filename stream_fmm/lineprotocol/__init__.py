"""InfluxDB line protocol: `kernels` cuts it up, `scanner` decodes, `mapping` names, and `parser` groups."""

from stream_fmm.lineprotocol.mapping import Aliases, Mapping, resolve
from stream_fmm.lineprotocol.parser import Parsed, parse
from stream_fmm.lineprotocol.scanner import Scan, Series, scan

__all__ = ["Aliases", "Mapping", "Parsed", "Scan", "Series", "parse", "resolve", "scan"]
