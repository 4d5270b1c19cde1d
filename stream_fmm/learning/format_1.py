"""Read a learner's state as release 0.1 saved it."""

from copy import deepcopy

import numpy as np

from stream_fmm.archive import State
from stream_fmm.features.feature import name_from_format_1, name_state
from stream_fmm.learning.memory import UNLABELLED


def upgraded(state: State) -> State:
    """It knew a feature by its spelling, kept rule ids but no alerts, and contracted on learned axes."""
    names = [
        [name_state(name_from_format_1(*name))]
        if isinstance(name, list)
        else name_state(name_from_format_1(name))
        for name in state["columns"]
    ]
    state = deepcopy(state) | {"names": names}
    state["memory"]["facts"] = state["memory"]["facts"][:, :-1].copy()
    if space := state.get("network", state).get("space"):
        space["deviations"] = space.pop("pulse")
    if "network" in state and state["settings"]["axes"] == "learned":
        state["settings"]["contraction"] = False
    if "recent" in state:
        state["recent"] = np.pad(state["recent"], ((0, 0), (0, 2)), constant_values=UNLABELLED)
        state["older"] = state["recent"][:0]
    return state
