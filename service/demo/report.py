"""The demo's table of scores."""

from rich import box
from rich.console import Console
from rich.table import Column, Table

from stream_fmm.scores import ScoreReport


def print_scores(console: Console, scores: ScoreReport) -> None:
    headings = ("Episodes found", "Recall", "Precision", "False answers")
    table = Table(
        "Fault", *(Column(h, justify="right") for h in headings), box=box.SIMPLE_HEAD, show_edge=False
    )
    for score in scores["classes"]:
        if not score["healthy"]:
            table.add_row(
                str(score["label"]),
                f"{score['episodes_found']} of {score['episodes']}",
                _percent(score["recall"]),
                _percent(score["precision"]),
                f"{score['wrongly_named']:,} of {score['named']:,}",
            )
    console.print(table)
    console.print(
        f"\nFalse alarms: {_percent(scores['false_alarms'], 1)} of {scores['healthy_windows']:,} healthy windows, "
        f"or {scores['false_alarms_per_day'] or 0:.0f} alarms a day on one pump."
    )


def _percent(share: float | None, decimals: int = 0) -> str:
    return "untested" if share is None else f"{share:.{decimals}%}"
