import hashlib
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from admin.data.corpora import corpus_path, read_corpus
from admin.data.downloads import SOURCES, download
from counterspeech.errors import UserError
from counterspeech.settings import Settings
from tests.helpers import quiet

FILES = {
    "benchmark-reddit": (
        'id,text,hate_speech_idx,response\n"1. a\n2. \tb","1. Hello\n2. '
        '\tGo home\n",[2],"[\'Be kind\']"\nc,1. Hi,n/a,n/a\n'
    ),
    "conan": "cn_id,hateSpeech,counterSpeech\nENT1,Go home,Be kind\nFRT1,Rentrez,Du calme\n",
    "multiconan": "INDEX,HATE_SPEECH,COUNTER_NARRATIVE,TARGET,VERSION\n0,Go home,Be kind,X,V1\n",
    "reeco": "grandContent,parentContent,sonContent,3_category\nGo home,Be kind,No,1\n",
}


@pytest.fixture
def local(home):
    """Each source, served from this machine."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            name, _, fault = self.path[1:].partition("?")
            self.send_response(404 if fault == "missing" else 200)
            self.send_header("content-length", len(FILES[name]) + 99 * (fault == "cut"))
            self.end_headers()
            self.wfile.write(FILES[name].encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield lambda name, fault="": replace(
            SOURCES[name],
            url=f"http://127.0.0.1:{server.server_port}/{name}?{fault}",
            sha256=hashlib.sha256((FILES[name] + "x" * (fault == "changed")).encode()).hexdigest(),
        )
        server.shutdown()


@pytest.mark.parametrize("name", FILES)
def test_each_format(local, name):
    download(Settings(), name, local(name), quiet)
    (row,) = read_corpus(corpus_path(Settings(), name))
    assert (row["comment"], row["reply"], row["reentry"]) == (
        "Go home",
        "Be kind",
        "hateful" * (name == "reeco"),
    )
    assert "No" not in row.values()


@pytest.mark.parametrize(
    ("fault", "cause"), [("missing", "404"), ("cut", "failed"), ("changed", "checksum")]
)
def test_a_failed_download_leaves_nothing(local, home, fault, cause):
    with pytest.raises(UserError, match=cause):
        download(Settings(), "conan", local("conan", fault), quiet)
    assert not [path for path in home.rglob("*") if path.is_file()]
