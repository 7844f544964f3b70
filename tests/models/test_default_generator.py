"""The product as it is installed: the default generator, with the bundled adapters."""

import json

import pytest

from tests.helpers import COMMENT

METHODS = [("select", "civility"), ("finetuned", "civility"), ("rl", "civility"), ("rl", "reentry")]


@pytest.mark.slow
def test_every_method_writes_usable_replies_of_its_own(cli, monkeypatch):
    monkeypatch.delenv("COUNTERSPEECH_GENERATOR")
    written = {}
    for method, outcome in METHODS:
        options = ("--method", method, "--outcome", outcome, "-k", 3, "--seed", 0, "--json")
        candidates = json.loads(cli("suggest", COMMENT, *options))["candidates"]
        best = candidates[0]
        assert len(candidates) == 3
        assert best["flags"] == [], best["reply"]
        assert len(best["reply"].split()) >= 5, best["reply"]
        assert best["reply"].rstrip("\"”'").endswith((".", "?", "!")), best["reply"]
        assert (best["provenance"]["adapter"] is None) == (method == "select")
        written[method, outcome] = frozenset(candidate["reply"] for candidate in candidates)
    # The three adapters get the same prompts and seed, so only their weights can set them apart.
    assert len(set(written.values())) == len(METHODS), written
