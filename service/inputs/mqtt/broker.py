"""Where the broker is, and how to prove who we are. No message from here quotes the address."""

import ssl
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import unquote, urlsplit

from service.settings import Settings
from stream_fmm.errors import InputError

_PORTS = {"mqtt": 1883, "mqtts": 8883}
_MISREAD = (
    "STREAM_FMM_MQTT_URL: write it as mqtt://user:password@host:1883 or mqtts://host, "
    "with any @, /, #, ? or % in the password percent-encoded"
)


@dataclass(frozen=True)
class Broker:
    host: str
    port: int
    tls: ssl.SSLContext | None
    user: str | None = field(repr=False)
    password: str | None = field(repr=False)

    @classmethod
    def of(cls, settings: Settings) -> Self:
        assert settings.mqtt_url is not None
        try:
            url = urlsplit(settings.mqtt_url.get_secret_value())
            port = url.port or _PORTS[url.scheme]
        except ValueError, KeyError:
            raise InputError(_MISREAD) from None
        if url.scheme not in _PORTS or not url.hostname or url.path.strip("/") or url.query or url.fragment:
            raise InputError(_MISREAD)
        if url.scheme == "mqtt" and (settings.mqtt_ca_file or settings.mqtt_cert_file):
            raise InputError("STREAM_FMM_MQTT_URL must begin with mqtts:// for certificates to be used")
        user, password = (part and unquote(part) for part in (url.username, url.password))
        return cls(url.hostname, port, _tls(settings) if url.scheme == "mqtts" else None, user, password)


def _tls(settings: Settings) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=settings.mqtt_ca_file)
        if settings.mqtt_cert_file:
            context.load_cert_chain(settings.mqtt_cert_file, settings.mqtt_key_file, password="")
    except OSError as error:
        raise InputError(f"the MQTT certificates must be readable PEM files ({error})") from None
    # Mosquitto's own recipe for a private authority leaves out extensions that strict checking demands.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context
