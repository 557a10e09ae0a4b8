"""Downloads SmolLM2-360M-Instruct and writes it as a GGUF file whose chat template has tools.

usage: convert.py WEIGHTS_FOLDER OUT.gguf      (needs gguf and huggingface_hub)
"""

import json
import struct
import sys
from pathlib import Path

import gguf
import numpy as np
from huggingface_hub import snapshot_download

REPO = "HuggingFaceTB/SmolLM2-360M-Instruct"
QUANT = gguf.GGMLQuantizationType.Q8_0


def describe(writer, config):
    writer.add_name("SmolLM2-360M-Instruct")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_vocab_size(config["vocab_size"])
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)


def add_tokenizer(writer, config, tokenizer):
    ids = tokenizer["model"]["vocab"]
    special = {token["id"] for token in tokenizer["added_tokens"] if token["special"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(sorted(ids, key=ids.get))
    writer.add_token_types([gguf.TokenType.CONTROL if i in special else gguf.TokenType.NORMAL for i in range(len(ids))])
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_pad_token_id(config["pad_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(Path(__file__).with_name("tools.jinja").read_text())


def tensors(file):
    """Each bf16 tensor of a safetensors file, as float32."""
    raw = np.memmap(file, mode="r")
    (header,) = struct.unpack("<Q", raw[:8].tobytes())
    index = json.loads(raw[8 : 8 + header].tobytes())
    index.pop("__metadata__", None)
    for name, entry in index.items():
        start, end = (8 + header + offset for offset in entry["data_offsets"])
        yield name, (np.asarray(raw[start:end]).view("<u2").astype("<u4") << 16).view("<f4").reshape(entry["shape"])


def add_weights(writer, config, file):
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    rotary = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, values in tensors(file):
        if heads := rotary.get(name.split(".")[-2]):  # Hugging Face keeps rotary halves apart; ggml interleaves them
            values = values.reshape(heads, 2, values.shape[0] // heads // 2, -1).swapaxes(1, 2).reshape(values.shape)
        new_name = names.get_name(name, try_suffixes=(".weight",))
        if values.ndim == 2:
            writer.add_tensor(new_name, gguf.quants.quantize(values, QUANT), raw_dtype=QUANT)
        else:
            writer.add_tensor(new_name, values)


def main(folder, out):
    source = Path(snapshot_download(REPO, local_dir=folder, allow_patterns=["*.json", "*.safetensors"]))
    config, tokenizer = (json.loads((source / name).read_bytes()) for name in ("config.json", "tokenizer.json"))
    writer = gguf.GGUFWriter(out, "llama")
    describe(writer, config)
    add_tokenizer(writer, config, tokenizer)
    add_weights(writer, config, source / "model.safetensors")
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
