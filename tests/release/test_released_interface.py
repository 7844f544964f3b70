"""The release's commands, options, settings, routes and JSON fields are all still there."""

import pytest

from tests.release import outside
from tests.release.compare import changes, changes_of_form, recorded

INTERFACE = recorded("interface")
CHECKED_SETTINGS = (
    *("ENGINE", "SERVER_TIMEOUT", "REPLY_CHARACTERS", "ALPHA", "EXPONENT"),
    *("LOW_QUANTILE", "HIGH_QUANTILE", "HOSTILE_FROM"),
)


def _required(command):
    parameters = command["arguments"] | command["options"]
    return {name for name, facts in parameters.items() if facts["required"]}


def test_every_released_command_line_still_parses_and_means_the_same(released_home):
    released, now = recorded("interface")["commands"], outside.commands()
    newly_required = {
        name: _required(now[name]) - _required(command)
        for name, command in released.items()
        if name in now
    }
    assert {name: added for name, added in newly_required.items() if added} == {}
    for command in released.values():
        for facts in (command["arguments"] | command["options"]).values():
            del facts["required"]  # What was required may become optional.
    # The one default that was corrected: the outcome alone rewarded evasive replies.
    released["counterspeech train rl"]["options"]["--reward"]["default"] = "merit"
    assert changes(released, now) == []


@pytest.mark.parametrize("name", CHECKED_SETTINGS)
def test_a_released_setting_is_still_read(released_home, monkeypatch, name):
    monkeypatch.setenv(f"COUNTERSPEECH_{name}", "nonsense")
    code, _, message = outside.attempt("models", "list")
    assert code
    assert f"COUNTERSPEECH_{name}" in message


def test_json_keeps_its_released_fields(released_home):
    released, now = INTERFACE["json"], outside.json_answers()
    for command in ("agreement", "label"):  # No model has a part in these.
        assert changes(released[command], now[command], where=command) == []
    for command in ("score", "suggest", "evaluate"):
        undefined = command == "evaluate"  # A figure may be undefined under another model.
        assert changes_of_form(released[command], now[command], undefined, command) == []


def test_routes_answer_each_role_as_they_did(released_home):
    with outside.serving() as url:
        assert changes(INTERFACE["routes"], outside.route_answers(url)) == []


@pytest.mark.parametrize(
    ("now", "changed", "reshaped"),
    [
        ({"rows": [{"id": "007", "score": 0.5, "new": 1}], "new": 1}, False, False),
        ({"rows": [{"id": "007", "score": 0.6}]}, True, False),
        ({"rows": [{"id": 7, "score": 0.5}]}, True, True),
        ({"rows": [{"id": "007", "score": None}]}, True, True),
        ({"rows": [{"id": "007", "merit": 0.5}]}, True, True),
        ({"rows": []}, True, True),
    ],
)
def test_the_comparison_allows_additions_and_nothing_else(now, changed, reshaped):
    released = {"rows": [{"id": "007", "score": 0.5}]}
    assert bool(changes(released, now)) == changed
    assert bool(changes_of_form(released, now)) == reshaped
