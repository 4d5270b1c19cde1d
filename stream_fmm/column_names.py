"""The names that people give to columns, most telling first, as `key` spells them."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache

from stream_fmm.teaching.classes import fold


def _words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


DATE = _words("date datum day fecha")
# Never a sensor, even when another column gives the time.
CLOCK = _words("""
    time timestamp datetime timestring lastchanged lastupdated utctime localtime unixtime epoch times
    timestamps timems zeit zeitstempel uhrzeit hora secondselapsed elapsedtime elapsed tstamp xvalue
""")
TIME = (*CLOCK, *DATE, "ts", "t", "seconds", "millis", "micros")
TIME_WORDS = {
    *CLOCK,
    *_words("date datum stamp epoc uptime millis micros tick ticks clock utc unix ts tiempo temps"),
}
STREAM_ID = _words(
    "stream streamid deviceid machineid assetid unitid pumpid subjectid runid device id sensorid"
)
STREAM = STREAM_ID + _words(
    "streamname devicename machine asset equipment subject run host pump unit rig tags"
)
SENSOR = _words("""
    sensor sensorname tag tagname varname variable entityid field channel signal metric parameter
    measurement name sensorid tagid tagpath measurename key topic
""")
VALUE = _words("value varvalue tagvalue val reading state wert v")
LABEL = _words("label labels class fault faulttype anomaly activity annotation condition target")
UNIT = _words("unit units unitofmeasurement uom einheit")
ROW_NUMBER = _words("index unnamed0 row rownumber indexlevel0")
START = _words("start starttime startdate starttimestamp startedat startts tstart from begin onset von")
END = _words("end endtime enddate endtimestamp endedat endts tend timeend to until stop stoptime finish bis")

_TIME_SUFFIX = re.compile(r"[ _/](s|sec|secs|seconds|ms|us|ns|utc|local|iso|epoch|unix)$")
_UNIT = re.compile(r"(.*?\S)(?:\s+\(([^()]+)\)|\s*\[([^\[\]]+)\]|, (\S*[°%/]\S*|\w?[A-W]))")


def clean(name: str) -> str:
    """A name without the differences that nobody can see."""
    return unicodedata.normalize("NFC", name.replace("\0", "").replace("\xa0", " ").strip())


def split_unit(header: str) -> tuple[str, str | None]:
    """`Flow (l/min)`, `Flow[l/min]` and `Flow, l/min (S/N: 7)` have a unit; `CO(GT)` has none."""
    plain = header.replace("\uff08", "(").replace("\uff09", ")") if len(header) < 500 else ""
    match = _UNIT.fullmatch(re.sub(r"(, \S+) \([^()]*: [^()]*\)$", r"\1", plain))
    return (match[1], match[2] or match[3] or match[4]) if match else (header, None)


@lru_cache(4096)
def key(header: str) -> str:
    """A header's letters and digits, without its unit or zone, as in `Time (s)` or `start_ms`."""
    bare = re.split(r"[(\[]|, | (?:utc|gmt) ?[-+]", fold(header))[0].strip()
    return "".join(filter(str.isalnum, _TIME_SUFFIX.sub("", bare)))


def words(header: str) -> list[str]:
    """`entry_id` and `EntryId` are two words, and `humid` is one."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", re.split(r"[(\[]| #\d+$", header)[0])
    return re.findall(r"[^\W\d_]+|\d+|#", fold(spaced))


def is_blank(header: str) -> bool:
    """Whether a column has no name of its own, as when a row ends in stray separators."""
    return bool(re.fullmatch(r"column \d+|\W*", header))


def matching(columns: Iterable[str], known: Sequence[str]) -> list[str]:
    """The columns that have one of the known names, in the order of those names."""
    return sorted((name for name in columns if key(name) in known), key=lambda name: known.index(key(name)))


def find(name: str, columns: Sequence[str]) -> str | None:
    """The one column or sensor that the user means, who need not match its case or give its unit."""
    if name in columns:
        return name
    found = [column for column in columns if fold(name) in (fold(column), fold(split_unit(column)[0]))]
    return found[0] if len(found) == 1 else None
