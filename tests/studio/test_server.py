"""The guards of a server that each test starts for itself."""

import json
import socket
from http.client import HTTPConnection
from pathlib import Path
from unittest.mock import Mock
from urllib.parse import urlsplit
from urllib.request import url2pathname

import pytest

pytest.importorskip("websockets")
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

import emgp
from support import refusal


def get(server, path="", *, secret=True, **headers):
    address = urlsplit(server.url)
    client = HTTPConnection(address.netloc, timeout=60)
    client.request("GET", (address.path if secret else "/") + path, headers=headers)
    with client.getresponse() as response:
        response.text = response.read().decode()
    client.close()
    return response


def open_socket(server, *, url=None, origin="own"):
    """Always to this server, whatever host the `url` names."""
    address = urlsplit(server.url)
    url = (url or server.url).replace("http", "ws") + "socket"
    own = socket.create_connection((address.hostname, address.port))
    origin = f"http://{urlsplit(url).netloc}" if origin == "own" else origin
    return connect(url, sock=own, origin=origin, open_timeout=60)


def ask(link, command, **arguments):
    link.send(json.dumps({"id": 1, "do": command, "with": arguments}))
    return next(message for message in map(json.loads, link) if "id" in message)


def test_the_page_is_only_for_its_own_host_origin_and_secret(server):
    address = urlsplit(server.url)
    assert address.hostname == "127.0.0.1"
    assert "emgp studio" in get(server).text
    assert get(server, Host=f"localhost:{address.port}").status == 200
    assert "frame-ancestors 'none'" in get(server).headers["Content-Security-Policy"]
    refused = [
        get(server, Host=f"rebound.example:{address.port}"),
        get(server, Origin="https://other.example"),
        get(server, Origin=f"http://127.0.0.1:{address.port + 1}"),
        get(server, Origin="null"),
        get(server, secret=False),
        get(server, "main.js", secret=False),
        get(server, address.path[1:-2] + "/", secret=False),
    ]
    assert [response.status for response in refused] == [403] * len(refused)
    assert not any(address.path[1:-1] in response.text for response in refused)


def test_so_is_the_socket(server):
    with open_socket(server) as link:
        assert ask(link, "contact") == {"id": 1, "result": None}
    for wrong in (
        {"origin": "https://other.example"},
        {"origin": None},
        {"url": server.url.replace("127.0.0.1", "rebound.example")},
        {"url": server.url[:-2] + "/"},
    ):
        with pytest.raises(InvalidStatus, match="403"):
            open_socket(server, **wrong)


def test_it_listens_on_loopback_alone(server):
    psutil = pytest.importorskip("psutil")
    port, own = urlsplit(server.url).port, psutil.Process().net_connections()
    assert [one.laddr.ip for one in own if one.laddr.port == port] == ["127.0.0.1"]


def test_only_pictures_and_reports_in_the_folder_are_served_and_they_run_no_script(server, studio):
    root = studio.workspace.root
    for place in (root, root.parent):
        (place / "a.svg").write_text("<svg/>")
    (root / "notes.txt").write_text("private")
    (root / "link.svg").symlink_to(root.parent / "a.svg")
    (root / "up").symlink_to(root.parent)
    assert get(server, "files/a.svg").headers["Content-Security-Policy"].startswith("sandbox;")
    outside = [
        "../a.svg",
        "%2e%2e/a.svg",
        str(root.parent / "a.svg"),
        "link.svg",
        "up/a.svg",
        "%00",
    ]
    paths = [f"files/{name}" for name in [*outside, "notes.txt"]] + [
        "../server.py",
        "%2e%2e/guard.py",
    ]
    assert [get(server, path).status for path in paths] == [404] * len(paths)


def test_a_wrong_command_gets_one_line_and_the_next_still_works(server):
    with open_socket(server) as link:
        assert "Unknown command 'connect_to'" in ask(link, "connect_to", choice="file")["error"]
        assert (
            "cannot be 'many'" in ask(link, "record", gestures=["a"], repetitions="many")["error"]
        )
        assert "Connect a source" in ask(link, "record", gestures=["a"])["error"]
        link.send("[not json")
        assert "A command is written" in json.loads(link.recv(60))["error"]
        assert "error" not in ask(link, "stop")


def test_a_second_tab_takes_over(server):
    with open_socket(server) as first:
        ask(first, "stop")
        with open_socket(server) as second:
            with pytest.raises(ConnectionClosed, match="4000"):
                first.recv(60)
            assert "error" not in ask(second, "stop")


def test_the_browser_is_given_the_secret_in_a_private_file(studio, monkeypatch):
    server, seen = emgp.studio.Server(studio), {}

    def open_page(url):
        path = Path(url2pathname(urlsplit(url).path))
        seen.update(url=url, text=path.read_text(), others=path.parent.stat().st_mode & 0o077)
        server.stop()

    monkeypatch.setattr("webbrowser.open", open_page)
    server.run(browser=True)
    assert server.url in seen["text"]
    assert urlsplit(server.url).path not in seen["url"]
    assert seen["others"] == 0
    assert list(studio.workspace.root.iterdir()) == []


def test_a_port_that_is_taken_is_named(server, tmp_path):
    port = urlsplit(server.url).port
    assert f"Cannot use port {port}" in refusal("studio", tmp_path / "other", "--port", port)


def test_a_source_whose_options_cannot_be_listed_leaves_the_others(server, monkeypatch):
    pytest.importorskip("serial")
    monkeypatch.setattr("serial.tools.list_ports.comports", Mock(side_effect=OSError("no access")))
    with open_socket(server) as link:
        link.send("{}")
        sources = json.loads(link.recv(60))["state"]["sources"]
    assert "no access" in sources["serial"]["problem"]
    assert sources["wearer"]["fields"]


def test_a_page_that_cannot_be_served_is_not_left_waiting(server, studio, monkeypatch):
    monkeypatch.setattr(studio, "state", Mock(side_effect=RuntimeError))
    with open_socket(server) as link:
        link.send("{}")
        with pytest.raises(ConnectionClosed):
            link.recv(60)
