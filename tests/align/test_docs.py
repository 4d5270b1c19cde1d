"""The page on concepts says what the aligner does."""

from pathlib import Path

from stream_fmm.align import STATISTICS
from stream_fmm.align.report import REASONS

PAGE = Path(__file__).parents[2] / "docs" / "concepts.md"


def test_it_names_every_reason_and_statistic():
    text = PAGE.read_text(encoding="utf-8")
    assert [name for name in (*REASONS, *STATISTICS) if f"`{name}`" not in text] == []
