"""Read a learner's state as release 0.1 saved it."""

from stream_fmm.archive import State
from stream_fmm.features.feature import name_from_format_1, name_state


def upgraded(state: State) -> State:
    """Format 1 knew a feature by its spelling."""
    names = [
        [name_state(name_from_format_1(*name))]
        if isinstance(name, list)
        else name_state(name_from_format_1(name))
        for name in state["columns"]
    ]
    return state | {"names": names}
