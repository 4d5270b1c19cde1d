"""The record of how a model grew."""

from service.runtime.turn import Turn
from service.store import records
from stream_fmm.replies import HistoryPoint

_GROWTH = 1.02
_LONGEST_PAUSE = 3_600


def present(turn: Turn) -> HistoryPoint:
    model = turn.state.pipeline.model
    return HistoryPoint(time=turn.now, learned=model.learned, rules=model.rule_count, theta=model.theta)


def note_growth(turn: Turn) -> None:
    """Keep a point when the model has grown by a fiftieth, or shrunk, or changed at all in an hour."""
    state, learned = turn.state, turn.state.pipeline.model.learned
    if (last := state.last_point) is None:
        due = learned > 0
    else:
        due = (
            not last["learned"] <= learned <= last["learned"] * _GROWTH
            or turn.now - last["time"] > _LONGEST_PAUSE
        )
    if due:
        state.last_point = present(turn)
        records.add_history(turn.change, state.counters, state.last_point)
