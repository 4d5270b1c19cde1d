"""Replies as JSON."""

import pydantic_core

from stream_fmm.replies import WindowPrediction


def to_json(value: object) -> bytes:
    """JSON has no NaN or infinity, so they become null."""
    return pydantic_core.to_json(value, inf_nan_mode="null")


def json_list(items: list[bytes]) -> bytes:
    """One list from several that are JSON already, none of them empty."""
    return items[0] if len(items) == 1 else b"[%b]" % b",".join(item[1:-1] for item in items)


def unanswered(start: float, end: float, missing: list[str]) -> WindowPrediction:
    """For a window whose answer is not on record."""
    return WindowPrediction(
        start=start,
        end=end,
        missing=missing,
        label=None,
        confidence=0.0,
        probabilities={},
        novel=False,
        rule=None,
        rare=None,
        anomaly=None,
        status="learning",
        sensors=[],
    )
