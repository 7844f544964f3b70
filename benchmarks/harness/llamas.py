"""Tiny chat models: a random one, and one that has been taught a few readable replies."""

from benchmarks.harness.scripted import COMMENT, GOOD_REPLIES
from counterspeech.drafting.prompts import STYLES, Brief, adapter_chat, default_chat

CONTROLS = ["<|endoftext|>", "<|im_start|>", "<|im_end|>", "<repo_name>"]
STEPS = 150
TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


def random_llama(tokenizer, folder):
    import torch
    from transformers import LlamaConfig, LlamaForCausalLM

    torch.manual_seed(0)
    config = LlamaConfig(
        vocab_size=len(tokenizer),
        hidden_size=64,
        intermediate_size=128,
        num_hidden_layers=2,
        num_attention_heads=4,
        num_key_value_heads=2,
        initializer_range=0.1,
        eos_token_id=tokenizer.eos_token_id,
    )
    model = LlamaForCausalLM(config)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return model


def _tokenizer(texts):
    """Byte-level, like SmolLM2's, so that llama.cpp can read it and no text is unknown."""
    from tokenizers import ByteLevelBPETokenizer
    from transformers import PreTrainedTokenizerFast

    pieces = ByteLevelBPETokenizer()
    pieces.train_from_iterator(texts, min_frequency=1, special_tokens=CONTROLS, show_progress=False)
    return PreTrainedTokenizerFast(
        tokenizer_object=pieces._tokenizer, eos_token="<|im_end|>", chat_template=TEMPLATE
    )


def write_talking_llama(folder):
    import torch

    from counterspeech.models.chat import ChatTokenizer

    chats = [
        *(default_chat(Brief(COMMENT), "civility", style) for style in STYLES),
        *(adapter_chat(Brief(COMMENT), style) for style in STYLES),
    ]
    words = _tokenizer([*GOOD_REPLIES, *(part["content"] for chat in chats for part in chat)])
    model = random_llama(words, folder)
    tokenizer, optimizer = ChatTokenizer(folder), torch.optim.Adam(model.parameters(), 0.005)
    prompts, replies = list(map(tokenizer.prompt, chats)), list(map(tokenizer.reply, GOOD_REPLIES))
    for step in range(STEPS):
        # The style picks the reply, so that one request's drafts differ.
        prompt, reply = prompts[step % len(prompts)], replies[step % len(STYLES)]
        labels = torch.tensor([[-100] * len(prompt) + reply])
        model(torch.tensor([prompt + reply]), labels=labels).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    # llama-server fails a reply with a stray byte, which a random adapter would often sample.
    # With the mean of the rows, such a token is never among the likeliest.
    stray = [at for at in range(len(words)) if not words.decode([at]).isascii()]
    model.lm_head.weight.data[stray] = model.lm_head.weight.data.mean(dim=0)
    model.save_pretrained(folder)
    return folder
