from tests.servers import http, model, start_server, url  # noqa: F401 (fixtures)
