"""Tiny models of the five families, each with the quirks of its family's chat template."""

import pytest

from tests.helpers import pairs

CONTROLS = ["<pad>", "<s>", "</s>", "<turn>", "<end_of_turn>"]
TURNS = "{% for m in messages %}<turn>{{ m.role }}\n{{ m.content }}<end_of_turn>\n{% endfor %}"
OPEN = "{% if add_generation_prompt %}<turn>assistant\n{% endif %}"
NO_SYSTEM = (
    "{% if messages[0].role == 'system' %}{{ raise_exception('No system role') }}{% endif %}"
)
TEMPLATES = {
    "granite": "{% if messages[0].role != 'system' %}Today is {{ strftime_now('%d %B') }}."
    "{% endif %}" + TURNS + OPEN,
    "llama": "<s>" + TURNS + OPEN,
    "qwen": TURNS + OPEN + "{% if add_generation_prompt and enable_thinking is false %}"
    "<think></think>{% endif %}",
    "mistral": NO_SYSTEM + "<s>{% for m in messages %}{% if m.role == 'user' %}"
    "[INST] {{ m.content }} [/INST]{% else %}{{ m.content }}</s>{% endif %}{% endfor %}",
    "gemma": NO_SYSTEM + "<s>" + TURNS + OPEN,
}
WINDOW = {"sliding_window": 6}
MIXED = WINDOW | {"layer_types": ["sliding_attention", "full_attention"]}
ARCHITECTURES = {
    "granite": {
        "embedding_multiplier": 3.0,
        "attention_multiplier": 0.1,
        "residual_multiplier": 0.5,
        "logits_scaling": 2.0,
        "tie_word_embeddings": True,
    },
    "llama": {},
    "qwen2": {},
    "qwen3": {},
    "mistral": WINDOW,
    "ministral": MIXED,
    "gemma": {},
    "gemma2": MIXED | {"attn_logit_softcapping": 0.5, "query_pre_attn_scalar": 16},
    "gemma3_text": MIXED | {"query_pre_attn_scalar": 16},
}
# The random weights follow the tokens, so other words would move what the tests measure.
VOCABULARY = [
    "Please don't judge a whole group of people like that.",
    "What makes you think that? I would like to understand.",
    "Everyone deserves respect, wherever they come from.",
    "Comments like this can hurt people who read them.",
    "Let's keep this conversation respectful, please.",
]


def write_tokenizer(folder, template):
    """It puts a BOS token before any text, as Llama's, Mistral's and Gemma's do."""
    from tokenizers import ByteLevelBPETokenizer, processors
    from transformers import PreTrainedTokenizerFast

    pieces = ByteLevelBPETokenizer()
    texts = [*VOCABULARY, "Yes", "No", *(f"{r['comment']}\n{r['reply']}" for r in pairs(3))]
    pieces.train_from_iterator(texts, min_frequency=1, special_tokens=CONTROLS, show_progress=False)
    pieces.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 1)])
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=pieces._tokenizer,
        pad_token="<pad>",
        bos_token="<s>",
        eos_token="</s>",
        chat_template=template,
    )
    tokenizer.save_pretrained(folder)
    return tokenizer


def write_model(folder, architecture, **options):
    import torch
    from transformers import AutoConfig, AutoModelForCausalLM

    family = next((name for name in TEMPLATES if architecture.startswith(name)), "mistral")
    sizes = {
        "vocab_size": len(write_tokenizer(folder, TEMPLATES[family])) + 3,
        "hidden_size": 64,
        "intermediate_size": 128,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "head_dim": 16,
        "initializer_range": 0.1,
        "pad_token_id": 0,
        "bos_token_id": 1,
        "eos_token_id": 2,
    }
    torch.manual_seed(0)
    config = AutoConfig.for_model(
        architecture, **sizes | ARCHITECTURES.get(architecture, {}) | options
    )
    model = AutoModelForCausalLM.from_config(config)
    for name, parameter in model.named_parameters():
        if "bias" in name or "norm" in name:  # They start at 0 or 1, where a loss would not show.
            parameter.data += 0.2 * torch.randn_like(parameter)
    model.save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """A function from an architecture's name to a model's folder."""
    folders = {}

    def made(architecture):
        if architecture not in folders:
            folders[architecture] = write_model(tmp_path_factory.mktemp(architecture), architecture)
        return folders[architecture]

    return made
