"""Topic patterns, which say where in a topic the model, the stream and the sensor are."""

from functools import lru_cache
from itertools import combinations, zip_longest
from typing import NamedTuple
from urllib.parse import unquote

from service.schemas.fields import LONGEST_NAME
from stream_fmm.errors import InputError

_PLACES = ("{model}", "{stream}", "{sensor}")
_TOPICS_REMEMBERED = 1 << 16


class Address(NamedTuple):
    model: str
    stream: str
    sensor: str | None


class Pattern:
    """`[MODEL=]LEVEL/LEVEL/...`. A place that comes twice takes both levels, joined by a slash."""

    def __init__(self, text: str) -> None:
        self.text = text
        model, equals, rest = text.partition("=")
        names_model = equals and "{model}" not in text
        self._model = unquote(model) if names_model else None
        self._levels = (rest if names_model else text).split("/")
        self.filter = ["+" if level in _PLACES else level for level in self._levels]
        if not self._model and "{model}" not in self._levels:
            raise _unusable(text, "it needs a {model} level, or MODEL= before it")
        if "{stream}" not in self._levels:
            raise _unusable(text, "it needs a {stream} level")
        for place, level in enumerate(self.filter, 1):
            is_wildcard = level == "+" or (level == "#" and place == len(self.filter))
            if not is_wildcard and set(level) & set("+#{}"):
                raise _unusable(text, "{model}, {stream}, {sensor}, + and a last # each take a whole level")

    def overlaps(self, levels: list[str]) -> bool:
        """Whether some topic matches both this and `levels`, which are a filter's or a topic's."""
        for ours, theirs in zip_longest(self.filter, levels):
            if "#" in (ours, theirs):
                return True
            if ours != theirs and (ours is None or theirs is None or "+" not in (ours, theirs)):
                return False
        return True

    def address(self, levels: list[str]) -> Address:
        pairs = list(zip(self._levels, levels, strict=False))
        model, stream, sensor = (
            unquote("/".join(level for ours, level in pairs if ours == place)) for place in _PLACES
        )
        return Address(self._model or model, stream, sensor if "{sensor}" in self._levels else None)


class Topics:
    """Patterns that share no topic, since a broker might deliver such a message twice."""

    def __init__(self, patterns: str) -> None:
        self._patterns = [Pattern(text) for text in patterns.split()]
        if not self._patterns:
            raise InputError("STREAM_FMM_MQTT_TOPICS has no pattern")
        for first, second in combinations(self._patterns, 2):
            if first.overlaps(second.filter):
                raise _unusable(second.text, f"it shares topics with {first.text}")
        self.filters = ["/".join(pattern.filter) for pattern in self._patterns]
        self.find = lru_cache(_TOPICS_REMEMBERED)(self._find)

    def _find(self, topic: str) -> Address | str:
        """Where a topic's messages go, or why they cannot."""
        levels = topic.split("/")
        for pattern in self._patterns:
            if pattern.overlaps(levels):
                address = pattern.address(levels)
                if all(name is None or 0 < len(name) <= LONGEST_NAME for name in address):
                    return address
                return f"a name has 1 to {LONGEST_NAME} characters"
        return "no pattern in STREAM_FMM_MQTT_TOPICS matches it"


def _unusable(pattern: str, why: str) -> InputError:
    return InputError(f"STREAM_FMM_MQTT_TOPICS cannot use {pattern}: {why}")
