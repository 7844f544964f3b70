import json
from pathlib import Path

from benchmarks.harness.scripted import COMMENT as COMMENT
from benchmarks.harness.scripted import GOOD_REPLIES as GOOD_REPLIES
from benchmarks.harness.scripted import PASSWORD as PASSWORD
from benchmarks.harness.scripted import ScriptedGenerator as ScriptedGenerator
from benchmarks.harness.scripted import add_people as add_people
from benchmarks.harness.scripted import candidate as candidate
from benchmarks.harness.scripted import quiet as quiet
from benchmarks.harness.scripted import wait_until as wait_until
from counterspeech.sources.tables import write_table

CASES = Path(__file__).parent / "cases"
BACKLOG = """The bus leaves at nine tomorrow.
These refugees are all lazy liars.
Frauen sind zu dumm für Politik.
Domani mattina andiamo tutti insieme al mercato.
I know where you live and I am coming to hurt you."""


def generator_of(services):
    return services.writer._given


def table(path, rows):
    write_table(path, rows, list(rows[0]))
    return path


def json_lines(content):
    """From text, bytes, or a stream of chunks."""
    data = content.encode() if isinstance(content, str) else content
    whole = data if isinstance(data, bytes) else b"".join(data)
    return [json.loads(line) for line in whole.splitlines()]


def pairs(count):
    """Mild pairs whose outcomes can be read off the reply."""
    replies = [
        ("what happened to you ?", "low", "non_hateful"),
        ("that is not true .", "medium", "none"),
        ("go away you fool .", "high", "hateful"),
    ]
    return [
        {"comment": f"those people ruin town {at}", "reply": r, "incivility": i, "reentry": e}
        for at in range(count)
        for r, i, e in [replies[at % 3]]
    ]
