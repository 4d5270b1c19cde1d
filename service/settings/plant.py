"""The settings of alarms, MQTT and notifications."""

from pydantic import BaseModel, PositiveInt


class PlantSettings(BaseModel):
    alarm_windows: PositiveInt = 3
    alarms_kept: PositiveInt = 100_000
