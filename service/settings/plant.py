"""The settings of alarms, MQTT and notifications."""

from pydantic import BaseModel, FilePath, NonNegativeInt, PositiveInt, SecretStr


class AlarmSettings(BaseModel):
    alarm_windows: PositiveInt = 3
    alarms_kept: PositiveInt = 100_000


class PlantSettings(AlarmSettings):
    """How a front end reaches the rest of the plant."""

    mqtt_url: SecretStr | None = None
    mqtt_topics: str = "stream-fmm/in/{model}/{stream} stream-fmm/in/{model}/{stream}/{sensor}"
    mqtt_out: str = "stream-fmm/out"
    mqtt_client_id: str | None = None
    mqtt_ca_file: FilePath | None = None
    mqtt_cert_file: FilePath | None = None
    mqtt_key_file: FilePath | None = None

    notify: SecretStr | None = None
    public_url: str | None = None
    metrics_streams: NonNegativeInt = 1_000
