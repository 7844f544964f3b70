"""Llama and Granite models in llama.cpp's format, for the server test and the speed benchmark."""

import json

import gguf
from safetensors.torch import load_file
from transformers import AutoConfig, AutoTokenizer


def _renamed(name, weight, config):
    """llama.cpp rotates neighbouring channels, where transformers rotates a head's two halves."""
    half = config.hidden_size // config.num_attention_heads // 2
    if ("q_proj" in name or "k_proj" in name) and "lora_A" not in name:
        weight = weight.unflatten(0, (-1, 2, half)).transpose(1, 2).flatten(0, 2)
    module = name.removeprefix("base_model.model.").removesuffix(".weight").partition(".lora_")
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    suffix = f".lora_{module[2].lower()}" if module[1] else ""
    values = weight.half() if weight.dim() > 1 else weight.float()
    return f"{names.get_name(module[0])}.weight{suffix}", values.numpy()


def _write(writer, shards, config):
    for shard in shards:
        for name, weight in load_file(shard).items():
            writer.add_tensor(*_renamed(name, weight, config))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def write_model(folder, path):
    config, tokenizer = AutoConfig.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)
    writer = gguf.GGUFWriter(path, config.model_type)
    if config.model_type == "granite":
        writer.add_embedding_scale(config.embedding_multiplier)
        writer.add_attention_scale(config.attention_multiplier)
        writer.add_residual_scale(config.residual_multiplier)
        writer.add_logit_scale(config.logits_scaling)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    ids, kinds = range(len(tokenizer)), gguf.TokenType
    controls = tokenizer.added_tokens_decoder
    writer.add_token_list(tokenizer.convert_ids_to_tokens(list(ids)))
    writer.add_token_types([kinds.CONTROL if at in controls else kinds.NORMAL for at in ids])
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)
    _write(writer, sorted(folder.glob("model*.safetensors")), config)


def write_adapter(folder, base, path):
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_type(gguf.GGUFType.ADAPTER)
    writer.add_string(gguf.Keys.Adapter.TYPE, "lora")
    alpha = json.loads((folder / "adapter_config.json").read_text())["lora_alpha"]
    writer.add_float32(gguf.Keys.Adapter.LORA_ALPHA, alpha)
    _write(writer, [folder / "adapter_model.safetensors"], AutoConfig.from_pretrained(base))
