import pytest

from tests.files import reading


@pytest.fixture
def read(tmp_path):
    """Saves samples, and labels if any, and reads them back."""

    def read(samples, labels=None, **options):
        labels = None if labels is None else reading.write(tmp_path / "labels.csv", labels)
        return reading.read(reading.write(tmp_path / "samples.csv", samples), labels, **options)

    return read
