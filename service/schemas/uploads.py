"""What comes with an uploaded file, and what is answered."""

from typing import Annotated, Any, Literal, TypedDict

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, field_validator

from service.schemas.fields import LONGEST_NAME

# A small compressed file can hold a great deal, so its size is not the only limit.
MOST_SAMPLES = 50_000_000
READING_SECONDS = 60

type _Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
_PERIODS: TypeAdapter[dict[str, float]] = TypeAdapter(dict[str, _Positive])


class UploadQuery(BaseModel):
    """The file's name, and the flags of `stream-fmm replay`. Whatever is left out is inferred."""

    model_config = ConfigDict(extra="forbid")

    name: str = Field("upload", max_length=LONGEST_NAME)
    window: _Positive | None = None
    hop: _Positive | None = None
    time_column: str | None = None
    stream_column: list[str] = []
    sensor_column: str | None = None
    value_column: list[str] = []
    label_column: str | None = None
    ignore: list[str] = []
    stream: str | None = None
    day_first: bool | None = None
    time_zone: str | None = None
    time_unit: str | None = None
    decimal: Literal[".", ","] | None = None
    missing: list[str] = []
    encoding: str | None = None
    keep_first: bool = False
    period: list[str] = Field([], description="SENSOR=SECONDS")
    kind: list[str] = Field([], description="SENSOR=KIND")
    rate: _Positive | None = Field(None, description="Rows a second, for a file with no times.")
    sheet: str | None = None

    @field_validator("period")
    @classmethod
    def _check_periods(cls, texts: list[str]) -> list[str]:
        try:
            _PERIODS.validate_python(_pairs(texts))
        except ValueError:
            raise ValueError("write each as SENSOR=SECONDS, such as flow=0.1") from None
        return texts

    def options(self) -> dict[str, Any]:
        """Those of the file reader that were given."""
        given = self.model_dump(exclude={"name", "window", "hop"}, exclude_defaults=True)
        return given | {"period": _PERIODS.validate_python(_pairs(self.period)), "kind": _pairs(self.kind)}


def _pairs(texts: list[str]) -> dict[str, str]:
    return {name: value for name, _, value in (text.rpartition("=") for text in texts)}


class UploadLimits(TypedDict):
    """Past any of these, a file is refused and nothing is loaded."""

    max_bytes: int
    max_samples: int
    max_reading_seconds: int


class Uploaded(TypedDict):
    """The file's streams, and in words what became of its samples and labels."""

    streams: list[str]
    lines: list[str]
