"""Three ways to write k replies of a fixed length, so that each does the same work."""

import tempfile
from pathlib import Path

import torch
from huggingface_hub import constants

from counterspeech.files import replacing
from counterspeech.models.chat import ChatTokenizer
from counterspeech.models.fast import Int8Generator
from counterspeech.models.generator import Sampling
from counterspeech.text import digest

SAMPLING = Sampling(max_tokens=48)


class Product(Int8Generator):
    def _ended(self, reply, sampling):
        return False

    def write(self, chat, k, on_token):
        drafts = self.generate([chat] * k, SAMPLING, None, lambda t: any(t) and on_token())
        return [draft.text for draft in drafts]


class Plain:
    def __init__(self, folder, dtype):
        from counterspeech.models.plain import load_causal_model

        self.tokenizer, self.model = ChatTokenizer(folder), load_causal_model(folder, dtype)

    def write(self, chat, k, on_token):
        def watch(tokens, scores, **_):
            on_token()
            return torch.zeros(len(tokens), dtype=torch.bool)

        prompt = torch.tensor([self.tokenizer.prompt(chat)])
        written = self.model.generate(
            prompt,
            attention_mask=torch.ones_like(prompt),
            do_sample=True,
            temperature=SAMPLING.temperature,
            top_p=SAMPLING.top_p,
            num_return_sequences=k,
            min_new_tokens=SAMPLING.max_tokens,
            max_new_tokens=SAMPLING.max_tokens,
            stopping_criteria=[watch],
        )
        return [self.tokenizer.text(row) for row in written[:, prompt.shape[1] :].tolist()]


def q4_0(folder):
    """The model as llama.cpp's Q4_0, made once."""
    import llama_cpp

    target = Path(constants.HF_HOME) / "counterspeech" / f"q4_0-{digest(str(folder))}.gguf"
    if not target.is_file():
        from benchmarks.harness.gguf_files import write_model

        options = llama_cpp.llama_model_quantize_default_params()
        options.ftype = llama_cpp.LLAMA_FTYPE_MOSTLY_Q4_0
        with tempfile.TemporaryDirectory() as scratch, replacing(target) as draft:
            whole = Path(scratch) / "f16.gguf"
            write_model(folder, whole)
            if llama_cpp.llama_model_quantize(bytes(whole), bytes(draft), options):
                raise RuntimeError("llama.cpp could not quantise the model.")
    return target


def convert(folder, for_peer):
    Product(folder)
    if for_peer:
        q4_0(folder)


class Peer:
    """llama.cpp at its best: the instructions are kept, the comment is read once, and the replies
    are one batch. Every chat must have the same instructions.
    """

    def __init__(self, folder):
        import llama_cpp as api

        self.api, self.tokenizer, self.kept = api, ChatTokenizer(folder), []
        api.llama_backend_init()
        options = api.llama_context_default_params()
        options.n_ctx, options.n_seq_max, options.kv_unified = 1024, 10, True
        options.n_threads = options.n_threads_batch = torch.get_num_threads()
        path = bytes(q4_0(folder))
        model = api.llama_model_load_from_file(path, api.llama_model_default_params())
        self.context = api.llama_init_from_model(model, options)
        self.batch = api.llama_batch_init(options.n_ctx, 0, 1)
        self.sampler = api.llama_sampler_chain_init(api.llama_sampler_chain_default_params())
        for stage in (
            api.llama_sampler_init_top_k(40),
            api.llama_sampler_init_temp(SAMPLING.temperature),
            api.llama_sampler_init_top_p(SAMPLING.top_p, 1),
            api.llama_sampler_init_dist(0),
        ):
            api.llama_sampler_chain_add(self.sampler, stage)

    def _read(self, rows):
        """Each row is a token, its position, its reply, and whether its logits are wanted."""
        batch = self.batch
        batch.n_tokens = len(rows)
        for at, row in enumerate(rows):
            batch.token[at], batch.pos[at], batch.seq_id[at][0], batch.logits[at] = row
            batch.n_seq_id[at] = 1
        if self.api.llama_decode(self.context, batch):
            raise RuntimeError("llama.cpp could not read the batch.")

    def _picked(self, row):
        return self.api.llama_sampler_sample(self.sampler, self.context, row)

    def write(self, chat, k, on_token):
        prompt, memory = self.tokenizer.prompt(chat), self.api.llama_get_memory(self.context)
        known = len(self.kept)
        self.api.llama_memory_seq_keep(memory, 0)
        self.api.llama_memory_seq_rm(memory, 0, known, -1)
        self._read([(t, at, 0, at == len(prompt) - 1) for at, t in enumerate(prompt)][known:])
        self.kept = self.tokenizer.instructions(chat)
        for other in range(1, k):
            self.api.llama_memory_seq_cp(memory, 0, other, -1, -1)
        replies = [[self._picked(-1)] for _ in range(k)]
        for position in range(len(prompt), len(prompt) + SAMPLING.max_tokens - 1):
            on_token()
            self._read([(reply[-1], position, at, True) for at, reply in enumerate(replies)])
            for at, reply in enumerate(replies):
                reply.append(self._picked(at))
        return [self.tokenizer.text(reply) for reply in replies]


CONTENDERS = {
    "product": Product,
    "llama.cpp": Peer,
    "fp32": lambda folder: Plain(folder, torch.float32),
    "bf16": lambda folder: Plain(folder, torch.bfloat16),
}
