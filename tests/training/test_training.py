import json
import subprocess
import sys
from statistics import fmean

import pytest
import torch
from safetensors.torch import load_file

from admin.data.corpora import read_corpus
from admin.data.splits import split_rows
from admin.jobs import tasks
from admin.training import policy
from admin.training.agent import Agent
from admin.training.configs import ClassifierConfig, LoraConfig, RlConfig
from admin.training.ppo import Query, advantages, train_ppo
from admin.training.rewards import Reward, outcome_reward, stop_on_collapse
from counterspeech.drafting.options import Options
from counterspeech.errors import UserError
from counterspeech.models.chat import ChatTokenizer
from counterspeech.models.generator import Draft, Sampling
from tests.browser import free_port
from tests.helpers import COMMENT, GOOD_REPLIES, pairs, quiet, table


@pytest.fixture
def data(tmp_path):
    return str(table(tmp_path / "pairs.csv", pairs(90)))


@pytest.fixture
def fp32(monkeypatch):
    """For exact comparisons, also where the processor has bf16."""
    monkeypatch.setattr(policy, "best_dtype", lambda device: torch.float32)


def adapter_moved(services, slot, name):
    weights = load_file(services.library.folder(slot, name) / "adapter_model.safetensors")
    return all(weight.abs().sum() > 0 for key, weight in weights.items() if "lora_B" in key)


class Stop(Exception):
    pass


def stop_at(step):
    def progress(stage, done, total, **metrics):
        if metrics and done == step:
            raise Stop

    return progress


def test_splits_share_no_thread_and_no_comment():
    rows = [{"thread_id": str(at % 40), "comment": f"Comment {at % 130}"} for at in range(400)]
    parts = split_rows(rows)
    assert all(parts)
    for field in ("thread_id", "comment"):
        seen = [{row[field] for row in part} for part in parts]
        assert sum(map(len, seen)) == len(set.union(*seen))


def test_a_classifier_learns_a_users_pairs_and_goes_live_only_when_activated(
    cli, services, data, tiny_bert
):
    cli(
        "train",
        "classifier",
        "--name",
        "mine",
        "--data",
        data,
        "--base-model",
        tiny_bert,
        "--epochs",
        20,
        "--learning-rate",
        0.02,
    )
    library = services.library
    assert library.manifest("outcomes", "mine").metrics["test"]["reentry"]["model"]["macro_f1"] == 1
    assert "Majority baseline" in (library.folder("outcomes", "mine") / "README.md").read_text()

    def version():
        return (
            services.scorer.score([COMMENT], ["Hello."])[0]
            .provenance["classifier"]
            .partition("@")[0]
        )

    assert version() == "outcomes"
    cli("models", "activate", "outcomes", "mine")
    assert version() == "mine"
    cli("models", "rollback", "outcomes")
    assert version() == "outcomes"
    assert "already" in cli("train", "classifier", "--name", "mine", "--data", data, fails=True)
    assert "cannot be a name" in cli(
        "train", "classifier", "--name", "../up", "--data", data, fails=True
    )


def test_a_resumed_classifier_equals_an_unbroken_one(services, data, tiny_bert, tmp_path):
    whole, broken = (
        ClassifierConfig(name=n, data=data, base_model=str(tiny_bert), epochs=20) for n in "ab"
    )
    tasks.run(whole, services, tmp_path / "a", quiet)
    with pytest.raises(Stop):
        tasks.run(broken, services, tmp_path / "b", stop_at(30))
    steps = []
    tasks.run(
        broken, services, tmp_path / "b", lambda stage, done, total, **metrics: steps.append(done)
    )
    assert steps[0] == 26
    first, second = (
        load_file(services.library.folder("outcomes", n) / "weights.safetensors") for n in "ab"
    )
    torch.testing.assert_close(first, second)


@pytest.mark.parametrize("int8", [False, True])
def test_fine_tuning_learns_only_the_wanted_replies_and_resumes(
    tiny_services, data, tmp_path, int8
):
    config = LoraConfig(
        name="mine",
        data=data,
        only="civility",
        screened=False,
        epochs=8,
        learning_rate=0.01,
        int8=int8,
    )
    with pytest.raises(Stop):
        tasks.run(config, tiny_services, tmp_path / "work", stop_at(7))
    steps = []
    tasks.run(
        config,
        tiny_services,
        tmp_path / "work",
        lambda stage, done, total, **metrics: steps.append(done),
    )
    assert steps[0] == 6
    options = Options(method="finetuned", k=1, adapter="mine", temperature=0)
    assert (
        tiny_services.suggester.draft("those people ruin town 1", options)[0].reply
        == "What happened to you?"
    )


def test_gae_by_hand():
    found = advantages(torch.tensor([0.0, 1.0]), torch.tensor([0.5, 0.25]), 0.9)
    assert found.tolist() == pytest.approx([-0.25 + 0.9 * 0.75, 0.75])


@pytest.mark.usefixtures("fp32")
def test_ppo_raises_a_known_reward_and_a_larger_beta_keeps_kl_lower(
    tiny_services, tiny_llama, tmp_path
):
    tokenizer = ChatTokenizer(tiny_llama)
    queries = [
        Query(row["comment"], tokenizer.prompt([{"role": "user", "content": row["comment"]}]))
        for row in pairs(3)
    ]

    def says_please(comments, drafts):
        return [Reward(draft.text.lower().split().count("please") / 6) for draft in drafts]

    def train(beta):
        config = RlConfig(
            name="x",
            data="",
            steps=20,
            max_tokens=6,
            beta=beta,
            learning_rate=0.002,
            temperature=1,
            collapse_below=0,
        )
        model = policy.load_policy(tiny_services.settings, config, 0.0, None)
        curve = train_ppo(
            model, tokenizer, queries, says_please, config, tmp_path / str(beta), quiet
        )
        assert curve[0]["kl"] == pytest.approx(0, abs=1e-4)
        return [
            fmean(point[name] for point in part)
            for name, part in (("reward", curve[:3]), ("reward", curve[-3:]), ("kl", curve[-3:]))
        ]

    (before, after, free), (_, _, held) = train(0), train(1)
    assert after > before + 0.25
    assert held < free / 3


@pytest.mark.usefixtures("fp32")
def test_skipping_the_frozen_layers_changes_no_probability(tiny_services, tiny_llama):
    config = RlConfig(name="x", data="", top_layers=1)
    model = policy.load_policy(tiny_services.settings, config, 0.0, None)
    tokenizer, agent, calls = ChatTokenizer(tiny_llama), Agent(model, 1.0), []
    chats = [[{"role": "user", "content": row["comment"]}] for row in pairs(2)]
    prompts = [tokenizer.prompt(chat) for chat in chats * 2]
    with torch.no_grad():
        rollouts = agent.write(prompts, Sampling(1, 1.0, 1.0, 5), set(range(6, 30)))
        replies = [one.reply for one in rollouts]
        assert len(set(map(len, replies))) > 1
        model.get_decoder().layers[0].mlp.register_forward_hook(lambda *_: calls.append(1))
        found = agent(prompts[1:], replies[1:])[0]
        assert not calls
        wanted = []
        for prompt, reply in zip(prompts[1:], replies[1:], strict=True):
            logits = model(torch.tensor([prompt + reply[:-1]])).logits[0, len(prompt) - 1 :]
            wanted.append(logits.log_softmax(-1)[range(len(reply)), reply])
    assert calls
    sampled = torch.stack([log_prob for one in rollouts[1:] for log_prob in one.log_probs])
    torch.testing.assert_close([found, sampled], [torch.cat(wanted)] * 2, atol=1e-4, rtol=0)


def test_rewards(services):
    drafts = [Draft(GOOD_REPLIES[0], True), Draft("Shut up, you stupid idiot.", True)]
    kind, rude = outcome_reward(services.scorer, RlConfig(name="x", data="", flag_penalty=2))(
        [COMMENT] * 2, drafts
    )
    assert (kind.flagged, rude.flagged) == (False, True)
    assert 2 > kind.value > 0 > rude.value
    paper = outcome_reward(services.scorer, RlConfig(name="x", data="", reward="paper"))(
        [COMMENT] * 2, drafts
    )
    assert paper[0].value > paper[1].value
    assert {one.value for one in paper} <= {0, 1, 2}


def test_collapse_stops_training():
    stop_on_collapse([{"distinct_2": value} for value in (0.1, 0.9, 0.1, 0.1)], 0.2)
    with pytest.raises(UserError, match="collapsed"):
        stop_on_collapse([{"distinct_2": 0.1}] * 3, 0.2)


@pytest.mark.parametrize("algorithm", ["ppo", "rloo"])
def test_rl_from_a_fine_tuned_adapter(cli, tiny_services, data, algorithm):
    cli(
        "train",
        "lora",
        "--name",
        "start",
        "--data",
        data,
        "--no-screened",
        "--max-examples",
        16,
        "--top-layers",
        1,
    )
    options = [
        "--algorithm",
        algorithm,
        "--start-from",
        "start",
        "--steps",
        2,
        "--max-tokens",
        8,
        "--batch-size",
        8,
    ]
    cli("train", "rl", "--name", "mine", "--data", data, "--outcome", "reentry", *options)
    start, trained = (
        load_file(tiny_services.library.folder(*model) / "adapter_model.safetensors")
        for model in (("finetuned", "start"), ("rl_reentry", "mine"))
    )
    assert start.keys() == trained.keys()
    assert not any(torch.equal(start[key], trained[key]) for key in start if "lora_B" in key)
    last = tiny_services.library.manifest("rl_reentry", "mine").training["curve"][-1]
    assert {"reward", "kl", "clip_fraction", "words", "flag_rate", "distinct_2"} <= last.keys()


@pytest.mark.parametrize("algorithm", ["ppo", "rloo"])
def test_rl_on_the_top_layer_keeps_the_rest_of_its_start(tiny_services, data, tmp_path, algorithm):
    tuning = LoraConfig(name="start", data=data, screened=False, max_examples=16)
    small = {"steps": 2, "max_tokens": 8, "batch_size": 8, "algorithm": algorithm}
    rl = RlConfig(name="mine", data=data, start_from="start", top_layers=1, **small)
    for config in (tuning, rl):
        tasks.run(config, tiny_services, tmp_path / config.name, quiet)
    start, trained = (
        load_file(tiny_services.library.folder(*model) / "adapter_model.safetensors")
        for model in (("finetuned", "start"), ("rl_civility", "mine"))
    )
    layer_of = {key: int(key.split(".layers.")[1].partition(".")[0]) for key in start}
    changed = {layer_of[key] for key in start if not torch.equal(start[key], trained[key])}
    assert changed == {max(layer_of.values())} != set(layer_of.values())


def test_the_papers_preset_yields_to_an_option(cli, monkeypatch):
    configs = []
    monkeypatch.setattr("admin.cli.training.run_here", configs.append)
    cli("train", "rl", "--name", "x", "--data", "y", "--paper", "--batch-size", 16)
    assert (configs[0].beta, configs[0].learning_rate, configs[0].batch_size) == (0.1, 1.41e-5, 16)


@pytest.mark.slow
@pytest.mark.parametrize("trainer", ["classifier", "lora", "ppo", "rloo"])
def test_two_processes_under_accelerate(tiny_services, tiny_bert, data, tmp_path, trainer):
    rl = ["rl", "--algorithm", trainer, "--steps", "2", "--max-tokens", "8", "--batch-size", "8"]
    arguments = {
        "classifier": ["classifier", "--base-model", str(tiny_bert)],
        "lora": ["lora", "--no-screened"],
    }.get(trainer, rl)
    launch = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node",
        "2",
        "--master-addr",
        "127.0.0.1",
        "--master-port",
        str(free_port()),
    ]
    command = [
        *launch,
        "-m",
        "accelerate.commands.launch",
        "--cpu",
        "-m",
        "admin.cli",
        "train",
        *arguments,
        "--name",
        "two",
        "--data",
        data,
    ]
    printed = subprocess.run(command, capture_output=True, text=True, timeout=400)
    assert printed.returncode == 0, printed.stderr[-3000:]
    assert printed.stdout.count("Saved") == 1
    if trainer == "lora":
        training = tiny_services.library.manifest("finetuned", "two").training
        assert len(training["curve"]) == -(-training["examples"]["pairs"] // (2 * 8))
    if trainer == "classifier":
        assert json.loads(
            (tiny_services.library.folder("outcomes", "two") / "classifier.json").read_text()
        )["metrics"]
    else:
        assert adapter_moved(
            tiny_services, "finetuned" if trainer == "lora" else "rl_civility", "two"
        )


def test_coded_outcomes_need_their_meaning(tmp_path):
    path = table(
        tmp_path / "t.csv",
        [{"comment": "a", "reply": "b", "incivility": "2", "reentry": "Non-Hateful"}],
    )
    with pytest.raises(UserError, match="row 2: incivility is '2'"):
        read_corpus(path)
    (row,) = read_corpus(path, codes=["low", "medium", "high"])
    assert (row["incivility"], row["reentry"]) == ("high", "non_hateful")
