"""InfluxDB line protocol: `kernels` finds the pieces, `scanner` decodes them, `mapping` names them."""

from stream_fmm.lineprotocol.mapping import Mapping, Parsed, parse
from stream_fmm.lineprotocol.scanner import TICKS_PER_SECOND, Precision, Scan, Series, scan

__all__ = ["TICKS_PER_SECOND", "Mapping", "Parsed", "Precision", "Scan", "Series", "parse", "scan"]
