"""Reads an uploaded file as the commands `inspect` and `replay` do. It all runs on a thread."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from service.messages.errors import TooLarge
from service.schemas.uploads import MOST_SAMPLES, READING_SECONDS, Uploaded, UploadQuery
from stream_fmm.client import Client
from stream_fmm.files import replay
from stream_fmm.files.options import FileError, Options
from stream_fmm.files.recording import Recording, open_recording
from stream_fmm.files.summary import Summary, summarize_recording

_TOO_MUCH = "upload a part of it, or send all of it with `stream-fmm replay`"


def inspect(content: bytes, query: UploadQuery) -> Summary:
    with _opened(content, query) as recording:
        recording.choose_window(query.window, query.hop)
        return summarize_recording(recording)


def load(content: bytes, query: UploadQuery, client: Client, model: str) -> Uploaded:
    with client, _opened(content, query) as recording:
        recording.choose_window(query.window, query.hop)
        told = set(recording.notes.inferred)
        target = replay.prepare(client, model, recording, query.window, query.hop)
        sent = replay.replay(client, target, recording)
        lines = [*(line for line in recording.notes.inferred if line not in told), *sent.describe()]
        return Uploaded(streams=list(recording.streams), lines=lines)


@contextmanager
def _opened(content: bytes, query: UploadQuery) -> Iterator[Recording]:
    """The user's name for the file never reaches the disk: the format is told by the content."""
    options = Options(**query.options())
    deadline = time.monotonic() + READING_SECONDS

    def check_time(stage: str, done: float) -> None:
        if time.monotonic() > deadline:
            raise TooLarge(f"the file takes more than {READING_SECONDS} seconds to read: {_TOO_MUCH}")

    with tempfile.TemporaryDirectory(prefix="stream-fmm-upload-") as folder:
        path = Path(folder, "upload")
        path.write_bytes(content)
        stream = PurePosixPath(query.name).stem or "default"
        try:
            with open_recording(
                path, None, options, check_time, default_stream=stream, memory_bytes=replay.MEMORY_BYTES
            ) as recording:
                if (samples := sum(recording.counts.values())) > MOST_SAMPLES:
                    raise TooLarge(f"the file has {samples:,} samples, past {MOST_SAMPLES:,}: {_TOO_MUCH}")
                yield recording
        except FileError as error:
            raise FileError(str(error).replace(str(path), query.name)) from None
