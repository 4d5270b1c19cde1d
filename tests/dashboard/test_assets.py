import pytest


def test_the_page_allows_only_this_servers_scripts(http):
    reply = http.get("/")
    assert reply.headers["content-type"].startswith("text/html")
    policy = set(reply.headers["content-security-policy"].split("; "))
    assert {"default-src 'none'", "script-src 'self'", "connect-src 'self'"} <= policy


def test_plotly_comes_from_the_installed_package(http):
    reply = http.get("/assets/plotly.min.js")
    assert reply.headers["content-type"].startswith("text/javascript")
    assert "plotly.js v" in reply.text[:100]


@pytest.mark.parametrize("name", ["nothing.js", "scripts", "..%2F__init__.py"])
def test_only_the_dashboards_files_are_served(http, name):
    assert http.get(f"/assets/{name}").status_code == 404
