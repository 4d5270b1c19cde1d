"""The page on concepts says what the aligner does."""

import doctest
from pathlib import Path

from stream_fmm.align import STATISTICS
from stream_fmm.align.report import REASONS

PAGE = Path(__file__).parents[2] / "docs" / "concepts.md"


def test_its_example_runs():
    results = doctest.testfile(str(PAGE), module_relative=False, encoding="utf-8")
    assert results.attempted
    assert not results.failed


def test_it_names_every_reason_and_statistic():
    text = PAGE.read_text(encoding="utf-8")
    assert [name for name in (*REASONS, *STATISTICS) if f"`{name}`" not in text] == []
