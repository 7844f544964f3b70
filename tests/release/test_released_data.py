"""A home and a backup that the release made open with today's code, and say what they said."""

import copy
import shutil

import pytest

from tests.release import outside
from tests.release.compare import changes, recorded
from tests.release.outside import run

STORED = recorded("stored")
# Another processor adds in another order.
PREDICTION_TOLERANCE = 1e-4


@pytest.fixture(params=["home", "backup"])
def opened(request, released_home):
    if request.param == "backup":
        shutil.rmtree(released_home)
        run("restore", "backup.zip")


def test_every_export_keeps_its_released_columns_and_values(opened):
    assert changes(STORED["exports"], outside.exports()) == []
    assert changes(STORED["study results"], outside.study_results()) == []
    assert changes(STORED["team corpus"], outside.team_corpus()) == []


def test_the_trained_models_and_corpora_work_as_they_did(opened):
    assert changes(STORED["predictions"], outside.predictions(), PREDICTION_TOLERANCE) == []
    # The base model's weights are random, so only the adapter can make it say this.
    drafts, taught = outside.adapted_drafts(), STORED["drafts"][0]
    assert taught["reply"] in [draft["reply"] for draft in drafts]
    assert {draft["provenance"]["adapter"] for draft in drafts} == {taught["adapter"]}
    assert "pairs: 150 rows" in run("data", "list").decode()


def _without_waiting_severity(exports):
    """A running app reads the waiting comments again, with the detector that it has now."""
    exports = copy.deepcopy(exports)
    for row in (row for rows in exports.values() if isinstance(rows, list) for row in rows):
        if row.get("state") == "waiting":
            del row["severity"]
    return exports


def test_an_admin_logs_in_with_the_old_password_and_downloads_the_same_exports(opened):
    with outside.serving() as url, outside.logged_in(url, "lead") as client:
        assert changes(_without_waiting_severity(STORED["exports"]), outside.exports(client)) == []
        assert changes(STORED["evaluation"], outside.evaluation_export(client)) == []


def test_comments_that_the_release_imported_are_not_imported_again(released_home):
    run("import", "tables/comments.jsonl")
    assert changes(STORED["exports"], outside.exports()) == []


def test_a_new_backup_of_the_old_home_loses_nothing(released_home):
    run("backup", "--out", "new.zip")
    shutil.rmtree(released_home)
    run("restore", "new.zip")
    assert changes(STORED["exports"], outside.exports()) == []
