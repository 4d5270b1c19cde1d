"""Everything that an operator can set, as arguments or as `STREAM_FMM_*` variables."""

import re
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, PositiveFloat, PositiveInt, SecretStr, field_validator, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from service.settings.plant import PlantSettings
from service.settings.runtime import RuntimeSettings

_MIB = 1 << 20


class StoreSettings(BaseSettings):
    """Where the store is: in a cluster's database, or else in a folder."""

    model_config = SettingsConfigDict(
        env_prefix="STREAM_FMM_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    data_dir: Path = Path("stream-fmm-data")
    database: SecretStr | None = None


class Settings(StoreSettings, RuntimeSettings, PlantSettings):
    """The server's settings. docs/operations.md explains each."""

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)
    access_log: bool = False
    read_timeout_seconds: PositiveFloat = 20

    token: SecretStr | None = None
    token_file: Path | None = None
    allowed_hosts: Annotated[tuple[str, ...], NoDecode] = ()

    influx_stream_tag: str = "stream"
    influx_sensor: str | None = None

    max_body_bytes: PositiveInt = 32 * _MIB
    max_import_bytes: PositiveInt = 256 * _MIB
    max_samples: PositiveInt = 1_000_000
    max_rows: PositiveInt = 100_000

    max_requests: PositiveInt = 2_048
    max_buffered_bytes: PositiveInt = 512 * _MIB
    max_listeners: PositiveInt = 512

    ray: str | None = None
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
