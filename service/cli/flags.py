"""The flags that every command which reads a file has."""

import functools
import inspect
import math
from annotationlib import Format
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option


class Decimal(StrEnum):
    point = "point"
    comma = "comma"


def positive(number: float | None) -> float | None:
    if number is not None and not 0 < number < math.inf:
        raise BadParameter("it must be a number above 0")
    return number


def _text(help: str, metavar: str = "NAME") -> Any:
    return Option(help=help, metavar=metavar)


File = Annotated[
    Path, Argument(help="Samples: CSV, Excel, JSON, Parquet or line protocol, long or wide.", metavar="FILE")
]
Labels = Annotated[Path | None, _text("Ranges: start, end, label and, if several, stream.", "FILE")]
Window = Annotated[
    float | None,
    Option(help="Length of a window. Inferred by default.", metavar="SECONDS", callback=positive),
]
Hop = Annotated[
    float | None,
    Option(help="Time between windows: one window by default.", metavar="SECONDS", callback=positive),
]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]


def _reading(
    time_column: Annotated[str | None, _text("Column of the time, or DATE+TIME for two.")] = None,
    stream_column: Annotated[
        list[str] | None, _text("Column or tag that names the device. Repeatable.")
    ] = None,
    sensor_column: Annotated[str | None, _text("Column that names the sensor, in a long file.")] = None,
    value_column: Annotated[list[str] | None, _text("Column of readings. Repeatable.")] = None,
    label_column: Annotated[str | None, _text("Column of the labels, in the label file if any.")] = None,
    ignore: Annotated[list[str] | None, _text("Column or sensor to leave out. Repeatable.")] = None,
    stream: Annotated[str | None, _text("Take the whole file as one stream of this name.")] = None,
    day_first: Annotated[
        bool | None, Option("--day-first/--month-first", help="How to read 01/02/2024, if no date shows it.")
    ] = None,
    time_zone: Annotated[
        str | None,
        Option(
            "--time-zone", "--timezone", metavar="ZONE", help="Zone of times that state none: UTC by default."
        ),
    ] = None,
    time_unit: Annotated[
        str | None, _text("Of numeric times: s, ms, us, ns, min, h, days, excel.", "UNIT")
    ] = None,
    decimal: Annotated[Decimal | None, Option(help="The decimal mark, if no number shows it.")] = None,
    missing: Annotated[
        list[str] | None, _text("Means `no reading`; none keeps all. Repeatable.", "NUMBER")
    ] = None,
    period: Annotated[
        list[str] | None, _text("In place of the inferred period. Repeatable.", "SENSOR=SECONDS")
    ] = None,
    kind: Annotated[
        list[str] | None,
        _text("level, held, state, angle or counter, in place of the inferred. Repeatable.", "SENSOR=KIND"),
    ] = None,
    rate: Annotated[
        float | None,
        Option(metavar="HZ", callback=positive, help="Rows a second, if they have no time or share one."),
    ] = None,
    sheet: Annotated[str | None, _text("Of a workbook: its longest table by default.")] = None,
    keep_first: Annotated[
        bool, Option("--keep-first", help="Use the first of many values that share a time.")
    ] = False,
    encoding: Annotated[str | None, _text("Of a text file: UTF-8 by default.")] = None,
) -> None:
    """Only its signature is used."""


def reads_a_file(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the reading flags, which it receives together as `options`."""
    flags = inspect.signature(_reading).parameters
    own = [
        parameter
        for name, parameter in inspect.signature(
            command, annotation_format=Format.FORWARDREF
        ).parameters.items()
        if name != "options"
    ]

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        from stream_fmm.files.options import Options

        given = {name: value for name in flags if (value := arguments.pop(name)) is not None}
        if "decimal" in given:
            given["decimal"] = "," if given["decimal"] is Decimal.comma else "."
        given["period"] = dict(map(_period, given.get("period", ())))
        given["kind"] = dict(text.rpartition("=")[::2] for text in given.get("kind", ()))
        command(**arguments, options=Options(**given))

    parameters = [*own, *flags.values()]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def _period(text: str) -> tuple[str, float | None]:
    sensor, _, seconds = text.rpartition("=")
    try:
        return sensor, positive(float(seconds))
    except ValueError, BadParameter:
        raise BadParameter("write it as SENSOR=SECONDS, such as flow=0.1", param_hint="--period") from None
