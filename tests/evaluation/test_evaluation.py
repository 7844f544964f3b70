import json
import math
import shutil

import numpy as np
import pytest
from transformers import AutoModelForMaskedLM, AutoTokenizer

from admin.evaluation import gruen, report, runs, similarity
from admin.evaluation.config import EvaluationConfig
from admin.evaluation.grid import PAPER, chosen_rows
from admin.evaluation.matching import matching
from admin.evaluation.metrics import diversity
from admin.evaluation.samples import sample_folder, samples
from admin.jobs import tasks
from admin.studies import course
from counterspeech.errors import UserError
from counterspeech.models.hub import model_folder
from counterspeech.outcomes import Outcome
from counterspeech.store import studies
from tests.helpers import COMMENT, GOOD_REPLIES, generator_of, pairs, quiet, table
from tests.studies.test_studies import answer_all
from tests.tiny import random_adapter


def test_word_overlap_by_hand():
    found = similarity.word_overlap(
        ["the cat sat on a mat"], [["dogs bark", "the cat sat on the mat"]]
    )
    assert found["rouge_l"] == [pytest.approx(5 / 6)]
    assert found["bleu"] == [pytest.approx((5 / 6 * 3 / 5 * 2 / 4 * 1 / 3) ** 0.25)]
    assert similarity.word_overlap(["be kind now"], [["be kind now"]])["meteor"] == [
        pytest.approx(1 - 0.5 / 27)
    ]


def test_diversity_by_hand():
    assert diversity(["Be kind", "be kind now"], ["be nice"]) == {
        "ttr": 4 / 5,
        "distinct_1": 3 / 5,
        "distinct_2": 2 / 3,
        "new_unigrams": 2,
        "new_bigrams": 2,
    }


def test_gruens_parts_by_hand():
    assert gruen.sentences("No. That is wrong! Why say it?") == ["That is wrong!", "Why say it?"]
    assert gruen.redundancy(["Please be kind.", "Please be kind."]) == -0.4
    assert (
        gruen.redundancy(["Please be kind to other people.", "Please be kind to other humans."])
        == -0.3
    )
    assert gruen.redundancy(["Please be kind.", "What happened in your town?"]) == 0
    # Five of the six words are shared, if a repeated one counts each time.
    assert (
        gruen.redundancy(["no no no no no thanks", "I must say that the answer is no today"])
        == -0.1
    )
    assert gruen.grammaticality(2, 1) == pytest.approx(0.5 + (math.exp(-1) + 1) / 8)


def test_batched_perplexities_are_those_of_transformers_own_loss():
    texts = ["Please be kind.", "What happened in your town?", "Kind be please.", "🙂 🙂"]
    folder = model_folder(gruen.LANGUAGE_MODEL)
    model, tokenizer = (k.from_pretrained(folder) for k in (AutoModelForMaskedLM, AutoTokenizer))
    for text, found in zip(texts, gruen._perplexities(texts), strict=True):
        tokens = tokenizer(text, return_tensors="pt")["input_ids"]
        assert found == pytest.approx(model(tokens, labels=tokens).loss.exp().item(), rel=1e-2)


def test_replies_that_answer_their_comments_can_be_matched_to_them():
    comments = ["Women cannot drive.", "Refugees are lazy."]
    apt = ["Women drive as well as men.", "Refugees work hard."]
    assert matching(comments, apt) == [1, 1]
    assert matching(comments, apt[::-1]) == [0, 0]
    assert sum(matching(comments, ["Be kind."] * 2)) == 1


def test_evaluate_given_replies(cli, tmp_path):
    odd = ["", "No", "🙂🙂", "Be kind to them. " * 1500]
    rows = [
        {
            "comment": f"{COMMENT} {at}",
            "reply": reply,
            "reference": GOOD_REPLIES[at],
            "method": "odd",
        }
        for at, reply in enumerate(odd)
    ]
    rows += [row | {"reply": row["reference"], "method": "copy"} for row in rows]
    rows += [rows[-1] | {"reference": "Another reference."}, rows[0] | {"method": "silent"}]
    found = json.loads(cli("evaluate", "--replies", table(tmp_path / "r.jsonl", rows), "--json"))
    assert "'odd' writes much longer" in found["notes"][1]
    odd, copy, silent = found["methods"].values()
    assert (odd["rows"], odd["valid"], copy["rows"], silent["valid"], silent["bleu"]) == (
        4,
        0.75,
        4,
        0,
        None,
    )
    assert [
        copy[name] for name in ("bleu", "rouge_l", "bertscore", "new_unigrams")
    ] == pytest.approx([1, 1, 1, 0], abs=1e-4)
    assert copy["judge_civility_reward"] not in (None, copy["civility_reward"])
    assert copy["gruen"] > 0.5 > odd["gruen"]
    assert all(0 <= odd[name] < copy[name] for name in ("bleu", "meteor", "bertscore"))
    assert "'odd' has collapsed" in found["notes"][0]


def test_a_run_shares_samples_resumes_and_becomes_a_study(services, db, tmp_path):
    data = str(
        table(
            tmp_path / "pairs.csv", [row | {"comment": f"<b>{row['comment']}"} for row in pairs(3)]
        )
    )
    methods = "prompt-civility,select5-civility,select10-civility,reference,paper-finetuned-conan"
    config = EvaluationConfig(name="run", data=data, methods=methods, comments=3, whole=True)
    scored = [
        services.scorer.score([f"<b>{row['comment']}"] * len(GOOD_REPLIES), GOOD_REPLIES)
        for row in pairs(3)
    ]
    fits = np.array([[one.fit for one in row] for row in scored])
    # The weakest reply is always written first, so only choosing among the drafts can beat it.
    generator_of(services).lines = [GOOD_REPLIES[at] for at in fits.mean(axis=0).argsort()]
    results = runs.run(config, services, quiet)
    assert [len(chats) for chats, _, _ in generator_of(services).requests] == [20, 10]
    prompt, select = (
        results["methods"][name]["fit"] for name in ("prompt-civility", "select5-civility")
    )
    assert prompt == pytest.approx(fits.mean(axis=0).min(), abs=1e-3)
    best = [
        max(row, key=lambda one: (not one.flags, one.merit(Outcome.CIVILITY))) for row in scored
    ]
    assert select == pytest.approx(np.mean([one.fit for one in best]), abs=1e-3)
    assert select > prompt + 0.01
    assert "data download conan" in results["missing"][0]["command"]
    assert runs.run(config, services, quiet) == results
    assert len(generator_of(services).requests) == 2

    study = report.study_from_run(services, "run", ["local"])
    course.draft_items(services, study, quiet)
    assert len(studies.list_items(db, study)) == 12
    course.take_step(services, study, "open")
    answer_all(db, study, "local")
    for step in ("close", "unblind"):
        course.take_step(services, study, step)
    page = report.report_html(services, "run").decode()
    assert "Judged by people" in page
    assert "&lt;b&gt;those people" in page
    assert "<script src" not in page
    assert len(report.report_csv(services.settings, "run").splitlines()) == 5


def test_a_job_measures_a_file_of_replies(services, tmp_path):
    path = table(tmp_path / "r.csv", [{"comment": COMMENT, "reply": GOOD_REPLIES[0]}])
    with pytest.raises(UserError, match="missing"):
        tasks.check(EvaluationConfig(name="a", replies=str(tmp_path / "missing.csv")), services)
    tasks.run(EvaluationConfig(name="a", replies=str(path)), services, tmp_path / "work", quiet)
    assert GOOD_REPLIES[0][-20:] in report.report_html(services, "a").decode()


def test_single_drafts_are_batched_across_comments_and_resume(services):
    config = EvaluationConfig(name="run", data="", max_tokens=20)
    arm, comments = chosen_rows("prompt-civility")[0], [row["comment"] for row in pairs(13)]
    first = dict(samples(services, config, arm, comments[:12], 1))
    assert first.items() <= dict(samples(services, config, arm, comments, 1)).items()
    requests = generator_of(services).requests
    assert [len(chats) for chats, _, _ in requests] == [10, 2, 1]
    asked = [chat[-1]["content"] for chats, _, _ in requests for chat in chats]
    assert [text.split('"')[1] for text in asked] == comments
    assert {sampling.max_tokens for _, sampling, _ in requests} == {20}
    dict(samples(services, EvaluationConfig(name="run", data=""), arm, comments[:1], 1))
    assert requests[3][1].max_tokens == 72
    dict(samples(services, config, chosen_rows("select10-reentry")[0], comments[:6], 10))
    assert [chat[-1]["content"] for chats, _, _ in requests[4:] for chat in chats[::10]] == asked[
        :6
    ]


def test_an_adapter_remade_under_its_name_does_not_inherit_samples(tiny_services):
    config, (arm,) = EvaluationConfig(name="run", data=""), chosen_rows("finetuned")
    folders = set()
    for seed in (1, 2):
        adapter = random_adapter(tiny_services, "finetuned", "mine", seed)
        folders.add(sample_folder(tiny_services, config, arm))
        shutil.rmtree(adapter)
    assert len(folders) == 2


def test_a_row_can_name_an_adapter_that_is_not_active():
    (arm,) = chosen_rows("RL-reentry @ Mine")
    assert (arm.name, arm.options().slot, arm.adapter) == ("rl-reentry@Mine", "rl_reentry", "Mine")
    with pytest.raises(UserError, match="takes no adapter"):
        chosen_rows("ours@mine")


def test_the_paper_preset_has_every_row_of_table_2():
    def described(arm):
        """A row as the paper describes it: by its prompt, its k and its training data."""
        if arm.method == "reference":
            return ("reference",)
        if arm.method == "finetuned":
            return ("finetuned", arm.adapter)
        if arm.method == "rl":
            return ("rl", arm.adapter, arm.outcome)
        prompt = "baseline" if arm.baseline else arm.outcome
        if arm.method == "select":
            return ("select", arm.k, prompt, arm.outcome)
        return ("prompt", arm.k, prompt, arm.model)

    assert [described(arm) for arm in PAPER] == [
        ("prompt", 1, "baseline", None),
        ("prompt", 1, "baseline", "meta-llama/Llama-2-13b-chat-hf"),
        ("prompt", 1, "civility", None),
        ("prompt", 1, "reentry", None),
        ("select", 5, "baseline", "civility"),
        ("select", 5, "baseline", "reentry"),
        ("select", 5, "civility", "civility"),
        ("select", 5, "reentry", "reentry"),
        ("select", 10, "baseline", "civility"),
        ("select", 10, "baseline", "reentry"),
        ("select", 10, "civility", "civility"),
        ("select", 10, "reentry", "reentry"),
        ("finetuned", "conan"),
        ("finetuned", "multiconan"),
        ("finetuned", "benchmark-gab"),
        ("finetuned", "benchmark-reddit"),
        ("finetuned", "civility"),
        ("finetuned", "reentry"),
        ("rl", "from-base", "civility"),
        ("rl", "from-base", "reentry"),
        ("rl", "from-benchmark-reddit", "civility"),
        ("rl", "from-benchmark-reddit", "reentry"),
        ("reference",),
    ]
    assert all(arm.paper for arm in PAPER if arm.drafted)
    assert len({arm.name for arm in PAPER}) == len(PAPER)
