"""Drafting on a real llama-server, set up as docs/deploying.md says."""

import os
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch

from benchmarks.harness import gguf_files
from counterspeech.drafting.options import Options
from counterspeech.drafting.prompts import Brief, adapter_chat
from counterspeech.drafting.suggest import Suggester
from counterspeech.errors import UserError
from counterspeech.models.generator import Sampling
from counterspeech.models.library import Library
from counterspeech.models.plain import TransformersGenerator
from counterspeech.models.server import ServerGenerator
from counterspeech.settings import Settings
from tests.browser import answers, free_port
from tests.helpers import COMMENT, wait_until
from tests.tiny import random_adapter

PROGRAM = os.environ.get("LLAMA_SERVER") or shutil.which("llama-server")
KEY = "secret-key-123"
PRESETS = """[*]
model = {folder}/base.gguf
ctx-size = 2048
threads = 1
[base]
[tuned]
lora = {folder}/tuned.gguf
"""

pytestmark = pytest.mark.skipif(not PROGRAM, reason="Install llama-server, or set LLAMA_SERVER.")


@pytest.fixture(scope="module")
def served(tmp_path_factory, talking_llama):
    """The settings that reach the server, and the folder of the adapter that it serves."""
    folder, base, port = tmp_path_factory.mktemp("gguf"), talking_llama, free_port()
    local = Settings(home=folder, generator=str(base))
    owner = SimpleNamespace(settings=local, library=Library(local))
    adapter = random_adapter(owner, "finetuned", "a", 0, spread=0.4)
    gguf_files.write_model(base, folder / "base.gguf")
    gguf_files.write_adapter(adapter, base, folder / "tuned.gguf")
    (folder / "models.ini").write_text(PRESETS.format(folder=folder))
    command = [PROGRAM, "--offline", "--models-preset", folder / "models.ini", "--api-key", KEY]
    with subprocess.Popen([*command, "--host", "127.0.0.1", "--port", str(port)]) as process:
        try:
            url = f"http://127.0.0.1:{port}/v1"
            wait_until(lambda: process.poll() is not None or answers(f"{url}/health"))
            assert process.poll() is None
            remote = {"server_url": url, "server_adapters": {"finetuned": "tuned"}}
            yield Settings(home=folder, generator="base", server_key=KEY, **remote), adapter
        finally:
            process.terminate()


def test_the_model_and_its_adapter_write_what_they_write_locally(served, talking_llama):
    settings, adapter = served
    request = ([adapter_chat(Brief(COMMENT), "facts")], Sampling(temperature=0, max_tokens=4))

    def written(generator, *adapters):
        return [generator.generate(*request, one, lambda texts: None) for one in adapters]

    local = TransformersGenerator(talking_llama, torch.float32)
    plain, tuned = written(local, None, adapter)
    assert plain != tuned
    assert written(ServerGenerator(settings), None, Path("tuned")) == [plain, tuned]


def test_drafts_in_one_style_differ(served, services):
    suggester, streamed = Suggester.open(served[0]), []
    suggester.scorer = services.scorer
    drafts = suggester.draft(
        COMMENT, Options(method="finetuned", k=3, seed=0, style="facts"), on_text=streamed.append
    )
    assert len({draft.reply for draft in drafts}) == 3
    assert len(set(streamed[-1])) == 3


def test_the_streamed_pieces_add_up_to_the_whole_drafts(served, talking_llama):
    chats, shown = [adapter_chat(Brief(COMMENT), style) for style in ("facts", "question")], []
    request = (chats, Sampling(temperature=0), None)
    drafts = ServerGenerator(served[0]).generate(*request, shown.append)
    local = TransformersGenerator(talking_llama, torch.float32)
    assert drafts == local.generate(*request, lambda texts: None)
    assert all(draft.finished and len(draft.text.split()) > 5 for draft in drafts)
    assert shown[-1] == [draft.text for draft in drafts]


@pytest.mark.parametrize(
    ("wrong", "cause"), [({"server_key": "wrong"}, "SERVER_KEY"), ({"generator": "typo"}, "typo")]
)
def test_a_wrong_setting_is_named(served, wrong, cause):
    generator = ServerGenerator(Settings(**served[0].model_dump() | wrong))
    with pytest.raises(UserError, match=cause):
        generator.generate(
            [adapter_chat(Brief(COMMENT), "facts")], Sampling(), None, lambda texts: None
        )
