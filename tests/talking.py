"""A tiny chat model that has been taught a few replies, for tests that need readable drafts."""

import pytest

from benchmarks.harness.llamas import write_talking_llama


@pytest.fixture(scope="session")
def talking_llama(tmp_path_factory):
    return write_talking_llama(tmp_path_factory.mktemp("talking-llama"))
