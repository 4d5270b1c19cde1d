"""Small files, and what the reader makes of them as plain lists."""

import io
import zipfile
from datetime import datetime
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

from stream_fmm.files.options import Options
from stream_fmm.files.recording import open_recording

MARCH_13 = 1_710_338_400  # 2024-03-13 14:00:00 UTC
DATA = Path(__file__).parents[3] / "shared" / "data"
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="the public data is not beside the checkout")


def write(path, content):
    if isinstance(content, pl.DataFrame):
        content.write_parquet(path)
    else:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def read(path, labels=None, memory_bytes=1 << 30, by_time=False, **options):
    with open_recording(
        path, labels, Options(**options), memory_bytes=memory_bytes, by_time=by_time
    ) as found:
        samples = {}
        for part in found.parts():
            for stream, sensors in part.items():
                for sensor, (times, values) in sensors.items():
                    samples.setdefault((stream, sensor), []).extend(
                        zip(times.tolist(), values.tolist(), strict=True)
                    )
        return SimpleNamespace(
            samples=samples,
            sensors=found.sensors,
            periods={name: own.period for name, own in found.sensors.items()},
            units={name: own.unit for name, own in found.sensors.items() if own.unit},
            episodes={stream: [one[:3] for one in own] for stream, own in found.episodes.items()},
            inferred="\n".join(found.notes.inferred),
            left_out={reason: case.count for reason, case in found.notes.left_out.items()},
            cases=found.notes.left_out,
        )


def write_plant(folder, streams=("pump a", "pump b"), labels=("normal", "leak")):
    """Four episodes of 20 s a stream, at 10 Hz and 1 Hz. Any learner can tell the two classes apart."""
    random, frames, ranges = np.random.default_rng(0), [], []
    for stream in streams:
        for sensor, rate in {"flow": 10, "heat": 1}.items():
            ticks = np.arange(80 * rate)
            values = random.normal(10 + 20 * (ticks // (20 * rate) % 2), 1).round(3)
            columns = {"stream": stream, "sensor": sensor, "time": MARCH_13 + ticks / rate, "value": values}
            frames.append(pl.DataFrame(columns))
        ranges += [(stream, MARCH_13 + 20 * n, MARCH_13 + 20 * n + 20, labels[n % 2]) for n in range(4)]
    pl.concat(frames).write_csv(folder / "plant.csv")
    pl.DataFrame(ranges, ["stream", "start", "end", "label"], orient="row").write_csv(folder / "log.csv")
    return folder / "plant.csv", folder / "log.csv"


def workbook(**sheets):
    """The least that makes an .xlsx file. Each sheet is a list of rows."""
    space = 'xmlns:r="http://schemas.openxmlformats.org/officeDocument/2006/relationships"'

    def cell(place, value):
        if isinstance(value, datetime):
            return f'<c r="{place}" s="1"><v>{value.timestamp() / 86_400 + 25_569}</v></c>'
        text = isinstance(value, str)
        return (
            f'<c r="{place}" t="inlineStr"><is><t>{value}</t></is></c>'
            if text
            else f'<c r="{place}"><v>{value}</v></c>'
        )

    names = "".join(f'<sheet name="{name}" sheetId="{n}" r:id="{name}"/>' for n, name in enumerate(sheets, 1))
    links = "".join(
        f'<Relationship Id="{name}" Type="x/worksheet" Target="worksheets/{name}.xml"/>' for name in sheets
    )
    kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/officeDocument"
    parts = {
        "_rels/.rels": f'<Relationships><Relationship Id="a" Type="{kind}" Target="xl/workbook.xml"/></Relationships>',
        "xl/workbook.xml": f"<workbook {space}><sheets>{names}</sheets></workbook>",
        "xl/_rels/workbook.xml.rels": f"<Relationships>{links}</Relationships>",
        "xl/styles.xml": '<styleSheet><cellXfs><xf numFmtId="0"/><xf numFmtId="22"/></cellXfs></styleSheet>',
    }
    for name, rows in sheets.items():
        body = "".join(
            f'<row r="{n}">'
            + "".join(cell(f"{chr(65 + i)}{n}", v) for i, v in enumerate(row) if v != "")
            + "</row>"
            for n, row in enumerate(rows, 1)
        )
        parts[f"xl/worksheets/{name}.xml"] = f"<worksheet><sheetData>{body}</sheetData></worksheet>"
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file.getvalue()
