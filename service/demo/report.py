"""What the demo prints. Every figure is read back from the server."""

from rich import box
from rich.console import Console
from rich.table import Column, Table

from service.demo.plant import MODEL, Plant
from service.demo.simulator import LOOSE_MOUNT
from stream_fmm.client import Client

_CONDITIONS_SHOWN = 2


def print_report(console: Console, client: Client, plant: Plant) -> None:
    model, scores = client.model(MODEL), client.metrics(MODEL)
    console.print(
        f"Sent {plant.samples:,} samples and {plant.labels} late labels. "
        f"Learned {model['learned']:,} windows as {model['rules']} rules.\n"
    )
    console.print(_class_table(client))
    console.print(
        f"\nBalanced accuracy {_percent(scores['balanced_accuracy'])}, over answers given before their "
        "labels arrived. That includes each fault's first occurrence, which nothing could have named."
    )
    console.print("\nThe strongest rule of each class:", style="bold")
    console.print(_rule_table(client))
    pump, start, end = plant.surprises[0]
    flags = [prediction["novel"] for prediction in client.predictions(MODEL, pump, start, end)]
    console.print(
        f"\n{pump} then had a {LOOSE_MOUNT}, which nobody had ever labelled: "
        f"{sum(flags)} of its {len(flags)} windows were flagged as novel."
    )


def _class_table(client: Client) -> Table:
    recalls = {score["label"]: score["recall"] for score in client.metrics(MODEL)["classes"]}
    figures = [Column(heading, justify="right") for heading in ("Windows", "Share", "Recall")]
    table = Table("Class", *figures, "", box=box.SIMPLE_HEAD, show_edge=False)
    for entry in sorted(client.imbalance(MODEL)["classes"], key=lambda entry: -entry["count"]):
        table.add_row(
            str(entry["label"]),
            f"{entry['count']:,}",
            _percent(entry["share"]),
            _percent(recalls.get(entry["label"])),
            "rare" if entry["minority"] else "",
        )
    return table


def _rule_table(client: Client) -> Table:
    table = Table(box=None, show_header=False)
    strongest = {rule["label"]: rule for rule in reversed(client.rules(MODEL))}
    for rule in sorted(strongest.values(), key=lambda rule: -rule["support"]):
        conditions = (
            f"{each['feature']} {each['low']:.3g} to {each['high']:.3g} {each['unit'] or ''}"
            for each in rule["conditions"][:_CONDITIONS_SHOWN]
        )
        table.add_row(str(rule["label"]), "\n".join(conditions))
    return table


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.0%}"
