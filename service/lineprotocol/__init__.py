"""InfluxDB line protocol: `kernels` finds the pieces, `scanner` decodes them, `mapping` names them."""

from service.lineprotocol.mapping import Mapping, Parsed, parse
from service.lineprotocol.scanner import TICKS_PER_SECOND, Precision, Scan, Series, scan

__all__ = ["TICKS_PER_SECOND", "Mapping", "Parsed", "Precision", "Scan", "Series", "parse", "scan"]
