"""The commands that read a file."""

import os
import sys
import threading
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import BadParameter, Option

from service.cli.flags import File, Hop, Json, Labels, Window, positive, reads_a_file

if TYPE_CHECKING:
    from stream_fmm.files.options import Options

_LARGE_FILE_BYTES = 50 << 20


@reads_a_file
def inspect(file: File, labels: Labels = None, as_json: Json = False, *, options: Options) -> None:
    """Show how a file is read, and do nothing with it."""
    from service.cli.display import Display
    from stream_fmm.files.recording import open_recording
    from stream_fmm.files.summary import summarize_recording

    with Display(as_json) as display, open_recording(file, labels, options, display.progress) as recording:
        recording.choose_window(None, None)
        display.show_recording(recording)
        display.finish(summarize_recording(recording))


@reads_a_file
def evaluate(
    file: File,
    labels: Labels = None,
    window: Window = None,
    hop: Hop = None,
    normal: Annotated[
        list[str] | None,
        Option(
            metavar="LABEL", help="A healthy class, in place of normal, ok, idle and their like. Repeatable."
        ),
    ] = None,
    false_alarms: Annotated[
        float | None, Option(metavar="SHARE", help="Of healthy windows that may be flagged, such as 0.01.")
    ] = None,
    as_json: Json = False,
    report: Annotated[Path | None, Option(metavar="FILE", help="Also write the result as HTML.")] = None,
    save: Annotated[
        Path | None, Option(metavar="FILE", help="Save the model, for a server to import.")
    ] = None,
    *,
    options: Options,
) -> None:
    """Run a fresh model on a file, with no server: score it on the labels, and list what else is unusual.

    Each label is given only after its episode has been predicted, as it would be in the field. A label column
    in the file works in place of --labels.
    """
    if false_alarms is not None and not 0 < false_alarms <= 0.5:
        raise BadParameter("it is a share, above 0 and at most 0.5", param_hint="--false-alarms")
    _check_outputs({"--report": report, "--save": save}, [file, labels])
    from service.cli.display import Display
    from stream_fmm.files import summary
    from stream_fmm.files.options import FileError
    from stream_fmm.files.recording import open_recording
    from stream_fmm.files.report import render_report

    if file.stat().st_size > _LARGE_FILE_BYTES:
        _load_learner_meanwhile()
    with Display(as_json) as display, open_recording(file, labels, options, display.progress) as recording:
        window, hop = recording.choose_window(window, hop)
        display.show_recording(recording)
        from stream_fmm.files.evaluate import evaluate
        from stream_fmm.model import Model

        model = Model(recording.sensors, window, hop)
        model.normal, model.false_alarms = normal or model.normal, false_alarms or model.false_alarms
        found = evaluate(recording, model, display.progress)
        read, sections = summary.summarize_recording(recording), summary.evaluation_sections(found)
        display.finish(read | found, sections)
    if read["episodes"] and not found["learned"]:
        raise FileError(
            f"no window of {window:g} s fits inside a label, so nothing was learned: shorten --window"
        )
    if save:
        model.save(save)
    if report:
        sections += summary.recording_sections(read) + summary.left_out_sections(read)
        report.write_text(render_report(f"Evaluation of {file.name}", sections), "utf-8", errors="replace")


@reads_a_file
def replay(
    file: File,
    labels: Labels = None,
    model: Annotated[
        str | None,
        Option(
            metavar="NAME", envvar="STREAM_FMM_MODEL", help="Created if needed. The file's name by default."
        ),
    ] = None,
    url: Annotated[
        str | None,
        Option(
            "--url",
            "--server",
            metavar="URL",
            envvar="STREAM_FMM_URL",
            help="Where `serve` listens by default.",
        ),
    ] = None,
    speed: Annotated[
        float | None,
        Option(metavar="FACTOR", callback=positive, help="Times the recording's pace. Flat out by default."),
    ] = None,
    window: Window = None,
    hop: Hop = None,
    as_json: Json = False,
    *,
    options: Options,
) -> None:
    """Send a file to a server. Running it again does no harm.

    The token comes from STREAM_FMM_TOKEN, or from the file that STREAM_FMM_TOKEN_FILE names.
    """
    from service.cli.display import Display
    from stream_fmm.client import Client
    from stream_fmm.files import replay
    from stream_fmm.files.recording import open_recording
    from stream_fmm.files.summary import Section, summarize_recording

    model = model or file.stem
    with ExitStack() as stack:
        client = stack.enter_context(Client(url or _local_url(), _token(), retry_seconds=2))
        replay.find_model(client, model)
        client.retry_seconds = 60  # The server is there, so now it is worth waiting out a restart.
        display = stack.enter_context(Display(as_json))
        recording = stack.enter_context(
            open_recording(
                file,
                labels,
                options,
                display.progress,
                default_stream=file.stem,
                memory_bytes=replay.MEMORY_BYTES,
                by_time=speed is not None,
            )
        )
        target = replay.prepare(client, model, recording, window, hop)
        display.show_recording(recording)
        sent = replay.replay(client, target, recording, speed, display.progress)
        result = summarize_recording(recording) | {"model": model} | asdict(sent)
        display.finish(result, [Section(f"Sent to the model {model!r} at {client.url}", sent.describe())])


def _load_learner_meanwhile() -> None:
    def load() -> None:
        from stream_fmm.files.evaluate import load_kernels

        load_kernels()

    # Importing holds the interpreter's lock, which the readers need briefly between their calls to polars.
    sys.setswitchinterval(1e-4)
    threading.Thread(target=load).start()


def _check_outputs(outputs: dict[str, Path | None], inputs: list[Path | None]) -> None:
    """Refuse at once what would otherwise fail, or overwrite an input, after all the work."""
    taken = {path.resolve() for path in inputs if path}
    for flag, path in outputs.items():
        if path is None:
            continue
        if path.resolve() in taken:
            raise BadParameter(f"{path} is already in use by this command", param_hint=flag)
        if path.is_dir() or not path.parent.is_dir():
            raise BadParameter(f"{path} must be a file in a folder that exists", param_hint=flag)
        taken.add(path.resolve())


def _local_url() -> str:
    host = os.environ.get("STREAM_FMM_HOST") or "127.0.0.1"
    host = "127.0.0.1" if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    return f"http://{host}:{os.environ.get('STREAM_FMM_PORT') or 8000}"


def _token() -> str | None:
    token, path = os.environ.get("STREAM_FMM_TOKEN"), os.environ.get("STREAM_FMM_TOKEN_FILE")
    return token or (Path(path).read_text().strip() if path else None)
