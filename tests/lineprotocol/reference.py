"""A slow, obvious reading of line protocol, one line at a time, for bodies with no newline in quotes."""

import re

NAME = r"(?:\\[,= ]|[^,= ])+?"
NUMBER = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?|[+-]?\d+i|\d+u|(?i:[+-]?(?:nan|inf|infinity))"
VALUE = rf'{NUMBER}|(?i:t|true|f|false)|"(?:\\.|[^"\\])*"'
FIELD = re.compile(rf"({NAME})(?<!\\)=({VALUE})(?=[, \t\r]|$)")
TIMESTAMP = re.compile(r"[ \t\r]*(-?\d{1,19})?[ \t\r]*")


def unescape(name):
    return re.sub(r"\\([,= ])", r"\1", name)


def value(text):
    if text[0] == '"':
        return re.sub(r'\\(["\\])', r"\1", text[1:-1])
    if text.lower() in ("t", "true", "f", "false"):
        return float(text[0] in "tT")
    return float(text.rstrip("iu"))


def read_series(text):
    measurement, *pairs = re.split(r"(?<!\\),", text)
    pairs = [[unescape(part) for part in re.split(r"(?<!\\)=", pair, maxsplit=1)] for pair in pairs]
    if measurement and all(len(pair) == 2 and all(pair) for pair in pairs) and len(dict(pairs)) == len(pairs):
        return unescape(measurement), tuple(sorted(map(tuple, pairs)))
    return None


def read_line(line):
    """The line's (series, field, timestamp, value) rows, and 1 if it is rejected."""
    series, rest = [*re.split(r"(?<!\\) ", line, maxsplit=1), ""][:2]
    rest, fields = "," + rest.lstrip(" \t\r"), []
    while rest.startswith(","):
        if not (match := FIELD.match(rest, 1)):
            return [], 1
        fields.append(match.groups())
        rest = rest[match.end() :]
    match = TIMESTAMP.fullmatch(rest)
    if not match or abs(int(match[1] or 0)) >= 2**63:
        return [], 1
    series, timestamp = read_series(series), match[1] and int(match[1])
    return ([(series, unescape(k), timestamp, value(v)) for k, v in fields], 0) if series else ([], 1)


def read(text):
    lines = [line.lstrip(" \t\r") for line in text.split("\n")]
    results = [read_line(line) for line in lines if line and not line.startswith("#")]
    return [row for rows, _ in results for row in rows], sum(rejected for _, rejected in results)
