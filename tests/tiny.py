"""Real architectures with a few thousand random weights, which train in seconds."""

import pytest

from benchmarks.harness.llamas import TEMPLATE, random_llama
from tests.helpers import GOOD_REPLIES, pairs


def _tokenizer(**special):
    from tokenizers import Tokenizer, models, pre_tokenizers, trainers
    from transformers import PreTrainedTokenizerFast

    words = Tokenizer(models.WordLevel(unk_token="[UNK]"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    texts = [*GOOD_REPLIES, *(f"{row['comment']} {row['reply']}" for row in pairs(3))]
    controls = ["[UNK]", "[PAD]", "[CLS]", "[SEP]", "<|im_start|>", "<|im_end|>"]
    words.train_from_iterator(texts, trainers.WordLevelTrainer(special_tokens=controls))
    return PreTrainedTokenizerFast(
        tokenizer_object=words, unk_token="[UNK]", pad_token="[PAD]", **special
    )


@pytest.fixture(scope="session")
def tiny_llama(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny-llama")
    random_llama(_tokenizer(eos_token="<|im_end|>", chat_template=TEMPLATE), folder)
    return folder


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    import torch
    from transformers import BertConfig, BertModel

    folder = tmp_path_factory.mktemp("tiny-bert")
    tokenizer = _tokenizer(cls_token="[CLS]", sep_token="[SEP]")
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 2}
    BertModel(BertConfig(vocab_size=len(tokenizer), num_hidden_layers=1, **sizes)).save_pretrained(
        folder
    )
    tokenizer.save_pretrained(folder)
    return folder


@pytest.fixture
def tiny_services(home, tiny_llama, loaded_classifiers, monkeypatch):
    from counterspeech.services import Services
    from counterspeech.settings import Settings

    monkeypatch.setenv("COUNTERSPEECH_GENERATOR", str(tiny_llama))
    opened = Services.open(Settings())
    opened.library._loaded = loaded_classifiers
    return opened


def random_adapter(services, slot, name, seed, spread=0.1):
    """Untrained, but far enough from the base model to change what it says."""
    import torch

    from admin.training import policy
    from admin.training.configs import LoraConfig

    config = LoraConfig(name=name, data="none", seed=seed)
    model = policy.load_policy(services.settings, config, 0.0, None)
    for key, parameter in model.named_parameters():
        if "lora_B" in key:
            torch.nn.init.normal_(parameter, std=spread)
    policy.save_adapter(
        model, slot, config, services.settings, ["those people ruin town 1"], {}, []
    )
    services.library.activate(slot, name)
    return services.library.folder(slot)
