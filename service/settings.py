"""Everything that an operator can set, as arguments or as `STREAM_FMM_*` variables."""

import re
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, PositiveFloat, PositiveInt, SecretStr, field_validator, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

_MIB = 1 << 20
_GIB = 1 << 30


class Settings(BaseSettings):
    """The server's settings. docs/operations.md explains each."""

    model_config = SettingsConfigDict(
        env_prefix="STREAM_FMM_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)
    data_dir: Path = Path("stream-fmm-data")
    access_log: bool = False

    token: SecretStr | None = None
    token_file: Path | None = None
    allowed_hosts: Annotated[tuple[str, ...], NoDecode] = ()

    max_wait: PositiveFloat | None = None
    alarm_windows: PositiveInt = 3
    influx_stream_tag: str = "stream"
    influx_sensor: str = "{field}"

    journal_seconds: PositiveFloat = 0.5
    retention_days: PositiveFloat = 30
    retention_bytes: PositiveInt = 10 * _GIB
    labelled_windows_per_class: PositiveInt = 50_000
    alarms_kept: PositiveInt = 100_000
    idempotency_hours: PositiveFloat = 24
    idempotency_bytes: PositiveInt = _GIB

    max_body_bytes: PositiveInt = 32 * _MIB
    max_import_bytes: PositiveInt = 256 * _MIB
    max_samples: PositiveInt = 1_000_000
    max_windows: PositiveInt = 20_000
    max_pending: PositiveInt = 10_000_000
    max_rows: PositiveInt = 100_000
    max_label_windows: PositiveInt = 100_000
    max_models: PositiveInt = 1_000
    max_streams: PositiveInt = 20_000

    max_requests: PositiveInt = 2_048
    max_model_requests: PositiveInt = 1_024
    max_buffered_bytes: PositiveInt = 512 * _MIB
    max_listeners: PositiveInt = 512

    ray: str | None = None
    database: SecretStr | None = None
    owners: int = Field(4, ge=1, le=1_000)
    deadline_seconds: float = Field(5, ge=1, le=3_600)

    @model_validator(mode="after")
    def _check_cluster(self) -> Self:
        if (self.ray is None) != (self.database is None):
            raise ValueError("a cluster needs both --ray and --database, and a single process takes neither")
        # Given anything else, Ray might start a cluster of its own, which would end with this process.
        if self.ray is not None and not re.fullmatch(r"auto|[^/]+:\d+", self.ray):
            raise ValueError("--ray takes the HOST:PORT of a running Ray head, or `auto`")
        return self

    @field_validator("allowed_hosts", mode="before")
    @classmethod
    def _split_at_commas(cls, value: Any) -> Any:
        return value.replace(",", " ").split() if isinstance(value, str) else value
