"""Fetches SmolLM2-135M-Instruct (Hugging Face, Apache-2.0) and writes it as an 8-bit GGUF file."""

import json
import sys
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from huggingface_hub import hf_hub_download

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def fetch(name: str) -> bytes:
    return Path(hf_hub_download(MODEL, name)).read_bytes()


def add_shape(out: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    out.add_block_count(config["num_hidden_layers"])
    out.add_head_count(config["num_attention_heads"])
    out.add_head_count_kv(config["num_key_value_heads"])
    out.add_context_length(config["max_position_embeddings"])
    out.add_embedding_length(config["hidden_size"])
    out.add_feed_forward_length(config["intermediate_size"])
    out.add_layer_norm_rms_eps(config["rms_norm_eps"])
    out.add_rope_freq_base(config["rope_theta"])
    out.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])


def add_tokenizer(out: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    tokenizer = json.loads(fetch("tokenizer.json"))
    vocabulary, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    kinds = gguf.TokenType
    out.add_tokenizer_model("gpt2")
    out.add_tokenizer_pre("smollm")
    out.add_token_list(tokens)
    out.add_token_types([kinds.CONTROL if token in special else kinds.NORMAL for token in tokens])
    out.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in merges])
    out.add_bos_token_id(config["bos_token_id"])
    out.add_eos_token_id(config["eos_token_id"])
    out.add_add_bos_token(False)
    out.add_chat_template(json.loads(fetch("tokenizer_config.json"))["chat_template"])


def add_weights(out: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    raw = fetch("model.safetensors")
    data_at = 8 + int.from_bytes(raw[:8], "little")
    tensors = json.loads(raw[8:data_at])
    tensors.pop("__metadata__", None)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    rotated = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    eight_bits = gguf.GGMLQuantizationType.Q8_0
    for name, tensor in tensors.items():
        assert tensor["dtype"] == "BF16"
        first, last = (data_at + offset for offset in tensor["data_offsets"])
        widened = np.frombuffer(raw[first:last], "<u2").astype("<u4") << 16
        weights = widened.view("<f4").reshape(tensor["shape"])
        if heads := rotated.get(name.split(".")[-2]):  # llama.cpp interleaves the rotary halves
            halves = weights.reshape(heads, 2, -1, weights.shape[1])
            weights = halves.swapaxes(1, 2).reshape(weights.shape)
        known_as = names.get_name(name, try_suffixes=(".weight",))
        if weights.ndim == 1:
            out.add_tensor(known_as, weights)
        else:
            out.add_tensor(known_as, gguf.quantize(weights, eight_bits), raw_dtype=eight_bits)


def main(path: str) -> None:
    config, out = json.loads(fetch("config.json")), gguf.GGUFWriter(path, "llama")
    for add in (add_shape, add_tokenizer, add_weights):
        add(out, config)
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()


if __name__ == "__main__":
    main(sys.argv[1])
