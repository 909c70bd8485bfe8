"""conda-forge's llama-server, with the smallest chat model that there is. Both are fetched once."""

import json
import shutil
import subprocess
from pathlib import Path

import gguf
import numpy as np
import platformdirs
import safetensors
from huggingface_hub import hf_hub_download

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
CACHE = platformdirs.user_cache_path("kinline") / "for-tests"
WEIGHTS = CACHE / "smollm2-135m.gguf"


def llama_server():
    if on_path := shutil.which("llama-server"):
        return on_path
    prefix = CACHE / "llama"
    if not (prefix / "complete").exists():
        tool = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
        assert tool, "The tests need llama-server on PATH, or micromamba to install it with."
        shutil.rmtree(prefix, ignore_errors=True)
        source = ["--override-channels", "-c", "conda-forge", "llama.cpp=*=cpu*"]
        subprocess.run([tool, "create", "-q", "-y", "-p", prefix, *source], check=True, timeout=900)
        (prefix / "complete").touch()
    return prefix / "bin" / "llama-server"


def small_model():
    if not WEIGHTS.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        writer = gguf.GGUFWriter(partial := WEIGHTS.with_suffix(".partial"), "llama")
        config = json.loads(_fetch("config.json"))
        _describe(writer, config)
        _add_vocabulary(writer)
        _add_weights(writer, config)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
        partial.rename(WEIGHTS)
    return WEIGHTS


def _fetch(name):
    return Path(hf_hub_download(MODEL, name)).read_bytes()


def _describe(writer, config):
    for add, name in {
        writer.add_block_count: "num_hidden_layers",
        writer.add_context_length: "max_position_embeddings",
        writer.add_embedding_length: "hidden_size",
        writer.add_feed_forward_length: "intermediate_size",
        writer.add_head_count: "num_attention_heads",
        writer.add_head_count_kv: "num_key_value_heads",
        writer.add_rope_freq_base: "rope_theta",
        writer.add_layer_norm_rms_eps: "rms_norm_eps",
        writer.add_bos_token_id: "bos_token_id",
        writer.add_eos_token_id: "eos_token_id",
    }.items():
        add(config[name])


def _add_vocabulary(writer):
    tokenizer = json.loads(_fetch("tokenizer.json"))
    ids, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    tokens, special = sorted(ids, key=ids.get), {t["content"] for t in tokenizer["added_tokens"]}
    kinds = gguf.TokenType
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([kinds.CONTROL if each in special else kinds.NORMAL for each in tokens])
    writer.add_token_merges([each if isinstance(each, str) else " ".join(each) for each in merges])
    writer.add_add_bos_token(False)
    writer.add_chat_template(json.loads(_fetch("tokenizer_config.json"))["chat_template"])


def _add_weights(writer, config):
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head_size = config["hidden_size"] // config["num_attention_heads"]
    for name, stored in safetensors.deserialize(_fetch("model.safetensors")):
        bits = np.frombuffer(stored["data"], np.uint8)
        weights = gguf.dequantize(bits, gguf.GGMLQuantizationType.BF16).reshape(stored["shape"])
        if "q_proj" in name or "k_proj" in name:  # llama.cpp pairs each rotary half with the other
            order = np.arange(len(weights)).reshape(-1, 2, head_size // 2).transpose(0, 2, 1)
            weights = weights[order.ravel()]
        kind = (
            gguf.GGMLQuantizationType.Q8_0 if weights.ndim == 2 else gguf.GGMLQuantizationType.F32
        )
        target = names.get_name(name, try_suffixes=(".weight",))
        writer.add_tensor(target, gguf.quantize(weights, kind), raw_dtype=kind)
