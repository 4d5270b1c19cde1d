import re
import stat

import pytest

from service.inputs.http.access import Access
from service.settings import Settings
from stream_fmm.errors import InputError
from tests.servers import connect
from tests.service.rig import ok, refused

TOKEN = "a-token-for-this-test"


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:8000", "127.0.0.1", "[::1]:8000", "[::1]"])
def test_without_a_token_local_names_are_let_in(http, host):
    headers = {"Host": host, "Origin": f"http://{host}", "Authorization": "Token anything"}
    ok(http.get("/v1/models", headers=headers))


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "elsewhere.example"},
        {"Host": "localhost.elsewhere.example:8000"},
        {"Host": "elsewhere.example", "Origin": "http://elsewhere.example"},
        {"Origin": "https://elsewhere.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
def test_without_a_token_a_page_from_elsewhere_can_neither_read_nor_write(rig, headers):
    response = rig.http.get(rig.path, headers=headers)
    refused(response, 403)
    assert "access-control-allow-origin" not in response.headers
    refused(rig.http.post(f"{rig.path}/learn", json={"x": {"a": 1}, "y": "ok"}, headers=headers), 403)
    assert rig.get()["learned"] == 0


@pytest.mark.parametrize("token", [None, "", " "])
def test_it_will_not_listen_beyond_loopback_without_a_token(token):
    with pytest.raises(InputError, match="without a token"):
        Access(Settings(host="0.0.0.0", token=token))


def test_a_proxys_name_can_be_allowed(monkeypatch):
    monkeypatch.setenv("STREAM_FMM_ALLOWED_HOSTS", "one.example, Two.example")
    access = Access(Settings())
    assert access.check("/v1/models", {b"host": b"two.example", b"origin": b"https://two.example"}) is None


def test_a_token_guards_all_data_and_stays_out_of_the_log(start_server):
    server = start_server(token=TOKEN, access_log=True)
    with connect(server.url) as http:
        for path, operations in ok(http.get("/openapi.json"))["paths"].items():
            for method in operations if path not in ("/healthz", "/health", "/ping") else ():
                refused(http.request(method, re.sub(r"\{\w+\}", "1", path)), 401)
        for given in (f"Bearer {TOKEN}x", "Bearer", f"Basic {TOKEN}", TOKEN):
            refused(http.get("/v1/models", headers={"Authorization": given}), 401)
        refused(http.get("/v1/models", params={"token": TOKEN}), 401)
        for scheme in ("Bearer", "token"):
            ok(
                http.get(
                    "/v1/models", headers={"Authorization": f"{scheme} {TOKEN}", "Host": "plant.example"}
                )
            )
        assert all(http.get(path).is_success for path in ("/", "/healthz", "/ping", "/docs"))
    server.stop()
    assert "GET /v1/models" in server.log and TOKEN not in server.log


def test_a_missing_token_file_is_made_private_and_kept(tmp_path):
    tokens = []
    for name in ("one", "one", "two"):
        access, path = Access(Settings(host="0.0.0.0", token_file=tmp_path / name)), tmp_path / name
        tokens.append(path.read_bytes().strip())
        access.check("/v1/models", {b"authorization": b"Bearer " + tokens[-1]})
        assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert tokens[0] == tokens[1] != tokens[2] and len(tokens[0]) > 40


def test_the_docs_page_loads_only_from_this_server(http):
    page = http.get("/docs").text
    sources = re.findall(r'(?:src|href)="([^"]+)"', page)
    assert len(sources) == 3 and "://" not in page
    assert all(http.get(source).is_success for source in sources)
