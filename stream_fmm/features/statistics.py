"""The names of the statistics, and which of them a sensor gets. A feature is named "<sensor> <statistic>"."""

ROUGHNESS = ("roughness", "roughness2", "roughness4", "roughness8", "roughness16")
OWN = ("mean", "low", "high", "deviation", "trend", "first", "last", *ROUGHNESS)
"""Those of the window's own samples. A sensor has the first few of them, or all."""
CONTEXT = ("wander", "sway")
"""Those that also look at earlier windows. They follow the others, for sensors with few samples a window."""
STATISTICS = OWN + CONTEXT
MAGNITUDES = ("deviation", "spread", *ROUGHNESS, *CONTEXT)
"""Those that are never negative."""
BY_KIND = {
    "held": ("mean", "low", "high", "spread", "trend", "first", "last"),
    "state": ("changes",),
    "angle": ("sine", "cosine", "spread"),
    "counter": ("rate",),
}
"""Those of the sensors that are not levels. A state sensor also has a "share" for each of its states."""
UNITLESS = ("band", "envelope", "share", "changes", "sine", "cosine")


def statistics_for(samples_per_window: float) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The own and the context statistics of a sensor that is declared to give so many samples a window."""
    samples = samples_per_window * (1 + 1e-9)
    if samples < 2:
        return OWN[:1], CONTEXT[:1]
    if samples < 16:
        return OWN[: OWN.index("roughness2")], CONTEXT
    return (OWN[:-1] if samples < 32 else OWN), ()
