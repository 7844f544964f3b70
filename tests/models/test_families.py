"""The five families on both local engines: their logits, their templates and their training."""

import pytest
import torch

from admin.jobs import tasks
from admin.training import policy
from admin.training.configs import LoraConfig, RlConfig
from counterspeech.drafting.options import Options
from counterspeech.drafting.prompts import Brief, adapter_chat, default_chat
from counterspeech.errors import Cancelled, UserError
from counterspeech.models import fast
from counterspeech.models.attention import KVCache
from counterspeech.models.chat import ChatTokenizer
from counterspeech.models.engines import INT8_MODEL_TYPES
from counterspeech.models.fast import Int8Generator
from counterspeech.models.generator import ONLY_THOUGHT, Draft, Sampling, as_draft
from counterspeech.models.plain import TransformersGenerator
from counterspeech.models.sampling import Tree
from counterspeech.services import Services
from counterspeech.settings import Settings
from tests.families import OPEN, TURNS, write_model, write_tokenizer
from tests.helpers import COMMENT, pairs, quiet, table
from tests.tiny import random_adapter

FAMILIES = ["granite", "llama", "qwen3", "mistral", "gemma2"]
GREEDY = Sampling(temperature=0, max_tokens=6)
ENGINES = [Int8Generator, lambda folder: TransformersGenerator(folder, torch.float32)]
both_engines = pytest.mark.parametrize("engine", ENGINES, ids=["int8", "transformers"])


def ignore(texts):
    pass


def chat(instructions, question):
    return [{"role": "system", "content": instructions}, {"role": "user", "content": question}]


def count_tokens(generator):
    """A list that gets the number of tokens of each forward pass."""
    counts = []
    embedding = generator.model.get_input_embeddings()
    embedding.register_forward_hook(lambda module, ids, rows: counts.append(ids[0].numel()))
    return counts


@pytest.fixture
def services_for(home, loaded_classifiers):
    def opened(folder):
        services = Services.open(Settings(generator=str(folder)))
        services.library._loaded = loaded_classifiers
        return services

    return opened


@pytest.mark.parametrize("adapted", [False, True])
@pytest.mark.parametrize("architecture", INT8_MODEL_TYPES)
def test_int8_logits_match_transformers(
    tiny_model, services_for, monkeypatch, architecture, adapted
):
    monkeypatch.setattr(fast, "TOKENS_PER_PASS", 5)
    folder = tiny_model(architecture)
    adapter = random_adapter(services_for(folder), "finetuned", "a", 1) if adapted else None
    plain, int8 = TransformersGenerator(folder, torch.float32), Int8Generator(folder)
    sequences = [[*range(7, 11), *range(start, start + 10)] for start in (20, 40)]
    tree = Tree(sequences)
    assert len(tree.tokens) == 24
    int8.use_adapter(adapter)
    with plain._using(adapter), torch.no_grad():
        exact = plain.model(torch.tensor(sequences)).logits.flatten(0, 1)
        layout = (*tree.layout(), torch.tensor(tree.paths).flatten())
        prompt, decoded = (int8.read(KVCache(24), *layout, decoding) for decoding in (False, True))
    assert (prompt - exact).norm() / exact.norm() < 0.05
    assert (prompt - exact).norm() < (decoded - exact).norm() < 0.25 * exact.norm()


@pytest.mark.parametrize("architecture", FAMILIES)
def test_each_family_fine_tunes_and_drafts_in_int8(
    tiny_model, services_for, tmp_path, architecture
):
    services = services_for(tiny_model(architecture))
    rows = [row | {"reply": "Please be kind."} for row in pairs(8)]
    options = {"whole": True, "screened": False, "batch_size": 2, "learning_rate": 0.01}
    data = str(table(tmp_path / "pairs.csv", rows))
    config = LoraConfig(name="mine", data=data, epochs=15, int8=True, **options)
    tasks.run(config, services, tmp_path / "work", quiet)
    asked = Options(method="finetuned", k=1, adapter="mine", temperature=0)
    (written,) = services.writer.write(Brief(rows[0]["comment"]), asked)
    assert (written.reply, written.provenance["engine"]) == ("Please be kind.", "int8")


def test_the_int8_loss_is_trls(tiny_model, services_for, tmp_path, monkeypatch):
    monkeypatch.setattr(policy, "best_dtype", lambda device: torch.float32)
    services, curves = services_for(tiny_model("granite")), []
    data = str(table(tmp_path / "pairs.csv", pairs(8)))
    for int8 in (False, True):
        options = {"whole": True, "screened": False, "top_layers": 1, "lora_dropout": 0}
        config = LoraConfig(
            name=f"a{int8}",
            data=data,
            int8=int8,
            batch_size=4,
            epochs=3,
            learning_rate=0.01,
            **options,
        )
        tasks.run(config, services, tmp_path / config.name, quiet)
        curve = services.library.manifest("finetuned", config.name).training["curve"]
        curves.append([point["loss"] for point in curve])
    assert curves[0][-1] < curves[0][0] - 0.2
    assert curves[1] == pytest.approx(curves[0], abs=0.03)


@pytest.mark.parametrize("algorithm", ["ppo", "rloo"])
def test_rl_in_int8_reads_one_bos_token(tiny_model, services_for, tmp_path, monkeypatch, algorithm):
    services, load, seen = services_for(tiny_model("gemma2")), policy.load_policy, []

    def watched(*arguments, **options):
        model = load(*arguments, **options)
        model.get_input_embeddings().register_forward_hook(lambda _, ids, __: seen.append(ids[0]))
        return model

    monkeypatch.setattr(policy, "load_policy", watched)
    data = str(table(tmp_path / "pairs.csv", pairs(1)))
    options = {"steps": 1, "batch_size": 4, "max_tokens": 4, "whole": True, "int8": True}
    config = RlConfig(name="r", data=data, algorithm=algorithm, **options)
    tasks.run(config, services, tmp_path / "work", quiet)
    assert seen[0][0].tolist().count(1) == 1
    assert services.library.adapter("rl_civility", "r")


@pytest.mark.parametrize(
    ("architecture", "config", "said"),
    [
        ("gpt2", LoraConfig, "gpt2 architecture cannot be trained"),
        ("mamba", RlConfig, "PPO cannot train the mamba architecture"),
    ],
)
def test_training_refuses_an_architecture_that_it_cannot_train(
    tiny_model, architecture, config, said
):
    settings = Settings(generator=str(tiny_model(architecture)))
    with pytest.raises(UserError, match=said):
        policy.load_policy(settings, config(name="x", data=""), 0.0, None)


@pytest.mark.parametrize("architecture", FAMILIES)
def test_a_prompt_keeps_its_instructions_and_a_reply_ends_its_turn(tiny_model, architecture):
    tokenizer = ChatTokenizer(tiny_model(architecture))
    asked = default_chat(Brief(COMMENT), "civility", "facts")
    prompt, instructions = tokenizer.prompt(asked), tokenizer.instructions(asked)
    assert tuple(prompt[: len(instructions)]) == instructions
    assert asked[0]["content"] in tokenizer.text(instructions)
    assert asked[-2]["content"] in tokenizer.text(instructions)
    assert prompt.count(1) <= 1
    end = tokenizer.reply("Hello.")[-1]
    assert tokenizer.tokenizer.decode(end) == (
        "</s>" if architecture == "mistral" else "<end_of_turn>"
    )
    assert end in tokenizer.stops


def test_a_template_adds_no_system_message_of_its_own(tiny_model):
    tokenizer, asked = ChatTokenizer(tiny_model("granite")), [{"role": "user", "content": "Hi."}]
    assert "Today" in tokenizer.tokenizer.apply_chat_template(asked, tokenize=False)
    assert "Today" not in tokenizer.text(tokenizer.prompt(asked))


def test_thinking_is_turned_off_or_closed(tiny_model, tmp_path):
    always = write_model(tmp_path, "llama")
    write_tokenizer(always, TURNS + OPEN + "{% if add_generation_prompt %}<think>\n{% endif %}")
    for folder in (tiny_model("qwen3"), always):
        tokenizer = ChatTokenizer(folder)
        assert (
            tokenizer.text(tokenizer.prompt(chat("Be kind.", "Hi."))).strip().endswith("</think>")
        )


def test_a_thought_is_no_part_of_a_draft():
    assert as_draft("<think>\nHm.\n</think>\n\nBe kind.", False, GREEDY) == Draft("Be kind.", False)
    assert as_draft("<think>\nHm.\n", False, GREEDY) == Draft("", False, ONLY_THOUGHT)


@both_engines
def test_next_token_logits_are_those_of_each_chat_alone(tiny_model, engine, monkeypatch):
    monkeypatch.setattr(fast, "TOKENS_PER_TREE", 20)
    folder = tiny_model("granite")
    generator, exact = engine(folder), TransformersGenerator(folder, torch.float32)
    chats = [
        chat(instructions, f"{comment} {question}")
        for question in ("Hate?", "Threat?", "Hate?")
        for comment in (COMMENT, "What a lovely day it is, here.")
        for instructions in ("Answer briefly.", "Say Yes or No.")
    ]
    yes, no = (exact.tokenizer.tokenizer.convert_tokens_to_ids(word) for word in ("Yes", "No"))
    with torch.no_grad():
        prompts = [torch.tensor([exact.tokenizer.prompt(one)]) for one in chats]
        wanted = torch.stack([exact.model(ids).logits[0, -1, [yes, no]] for ids in prompts])
    found = torch.tensor(generator.next_token_logits(chats, ["Yes", "No"]))
    # Rounding moves them far less than the chats differ.
    assert (found - wanted).norm() < (wanted - wanted.mean(dim=0)).norm() / 2
    assert generator.next_token_logits([], ["Yes"]) == []
    with pytest.raises(UserError, match="apart"):
        generator.next_token_logits(chats, ["Yes", "Yes indeed"])


@both_engines
def test_logits_read_shared_tokens_once_and_use_no_adapter(tiny_model, services_for, engine):
    folder = tiny_model("llama")
    generator, adapter = engine(folder), random_adapter(services_for(folder), "finetuned", "a", 1)
    chats = [chat("Say Yes or No. " * 5, f"{COMMENT} {end}") for end in ("Hate?", "Threat?")]
    first = generator.next_token_logits(chats, ["Yes"])
    generator.generate([adapter_chat(Brief(COMMENT), "facts")], GREEDY, adapter, ignore)
    counts, tokenizer = count_tokens(generator), generator.tokenizer
    assert generator.next_token_logits(chats, ["Yes"]) == first
    tree = Tree(list(map(tokenizer.prompt, chats)))
    assert sum(counts) == len(tree.tokens) - len(tokenizer.instructions(chats[0]))


def test_logits_do_not_push_out_the_drafting_instructions(tiny_model):
    generator, asked = (
        Int8Generator(tiny_model("llama")),
        default_chat(Brief(COMMENT), "civility", "facts"),
    )
    first = generator.generate([asked], Sampling(seed=3), None, ignore)
    generator.next_token_logits([chat(f"Question {at}", "Hi.") for at in range(10)], ["Yes"])
    counts, tokenizer = count_tokens(generator), generator.tokenizer
    assert generator.generate([asked], Sampling(seed=3), None, ignore) == first
    assert counts[0] == len(tokenizer.prompt(asked)) - len(tokenizer.instructions(asked))


def test_a_long_prompt_can_be_cancelled_before_its_end(tiny_model):
    generator = Int8Generator(tiny_model("llama"))
    generator.warm_up(chat("Be kind.", "Hi."))
    counts = count_tokens(generator)

    def cancel(texts):
        raise Cancelled

    with pytest.raises(Cancelled):
        generator.generate([chat("Be kind.", "x y " * 200)], GREEDY, None, cancel)
    assert counts == [fast.TOKENS_PER_PASS]


def test_a_models_own_repetition_penalty_is_not_applied(tiny_model, tmp_path):
    from transformers import GenerationConfig

    penalised = write_model(tmp_path, "gemma")
    GenerationConfig(eos_token_id=2, repetition_penalty=50.0).save_pretrained(penalised)
    generators = [TransformersGenerator(f, torch.float32) for f in (tiny_model("gemma"), penalised)]
    sampling = Sampling(temperature=0, max_tokens=30, one_paragraph=False)
    usual, other = (
        g.generate([chat("Be kind.", COMMENT)], sampling, None, ignore) for g in generators
    )
    assert usual == other
