"""Samples from an MQTT broker: `connection` receives, `topics` routes, and `subscriber` commits."""
