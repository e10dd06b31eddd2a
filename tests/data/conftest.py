import threading
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest

from graphgauge.data import downloads


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    def refuse(url, timeout):
        raise OSError("no network")

    monkeypatch.setattr(downloads, "urlopen", refuse)


@pytest.fixture
def own_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("GRAPHGAUGE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def served(monkeypatch):
    """Bytes by file name, or (bytes, headers). Every download goes to a server on this machine that has them."""
    files = {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if (entry := files.get(self.path.rpartition("/")[2])) is None:
                self.send_error(404)
                return
            content, headers = entry if isinstance(entry, tuple) else (entry, {})
            self.send_response(200)
            for name, value in ({"Content-Length": len(content)} | headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, *_):
            pass

    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.005,)).start()
        here = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(downloads, "urlopen", lambda url, timeout: direct.open(here + urlsplit(url).path))
        yield files
        server.shutdown()
