"""The settings of whoever owns the models: retention, recovery and the limits of a model."""

from pydantic import BaseModel, PositiveFloat, PositiveInt

_GIB = 1 << 30


class RuntimeSettings(BaseModel):
    journal_seconds: PositiveFloat = 0.5
    fit_wait_seconds: PositiveFloat = 10
    retention_days: PositiveFloat = 30
    retention_bytes: PositiveInt = 10 * _GIB
    sample_retention_days: PositiveFloat | None = None
    sample_retention_bytes: PositiveInt | None = None
    labelled_bytes: PositiveInt = 10 * _GIB
    idempotency_hours: PositiveFloat = 24
    idempotency_bytes: PositiveInt = _GIB

    max_windows: PositiveInt = 20_000
    max_pending: PositiveInt = 10_000_000
    max_models: PositiveInt = 1_000
    max_streams: PositiveInt = 20_000
    max_model_requests: PositiveInt = 1_024
    max_wait: PositiveFloat | None = None
