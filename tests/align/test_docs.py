"""The page on concepts says what the aligner does."""

from itertools import chain
from pathlib import Path

from stream_fmm.align import REASONS, STATISTICS
from stream_fmm.features.statistics import BY_KIND

PAGE = Path(__file__).parents[2] / "docs" / "concepts.md"


def test_it_names_every_reason_and_statistic():
    text = PAGE.read_text(encoding="utf-8")
    assert [
        name
        for name in (*REASONS, *STATISTICS, *BY_KIND, *chain(*BY_KIND.values()))
        if f"`{name}`" not in text
    ] == []
