"""Read a learner's state as release 0.1 saved it."""

from copy import deepcopy

from stream_fmm.archive import State
from stream_fmm.features.feature import name_from_format_1, name_state
from stream_fmm.learning.memory import UNLABELLED


def upgraded(state: State) -> State:
    """It knew a feature by its spelling, kept rule ids beside its rows, and had contraction on learned axes."""
    names = [
        [name_state(name_from_format_1(*name))]
        if isinstance(name, list)
        else name_state(name_from_format_1(name))
        for name in state["columns"]
    ]
    state = deepcopy(state) | {"names": names}
    state["memory"]["facts"][:, -1] = UNLABELLED
    if space := state.get("network", state).get("space"):
        space["deviations"] = space.pop("pulse")
    if "network" in state and state["settings"]["axes"] == "learned":
        state["settings"]["contraction"] = False
    return state
