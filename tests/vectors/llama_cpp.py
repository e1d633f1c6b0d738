"""A Llama checkpoint with SmolLM2's tokenizer, as a float32 GGUF model."""

import json

import gguf
import transformers
from safetensors.torch import load_file


def write_gguf_model(folder, path):
    config = json.loads((folder / "config.json").read_text())
    heads, kv_heads, depth = (config[f"num_{what}"] for what in ("attention_heads", "key_value_heads", "hidden_layers"))
    family = config["model_type"]
    writer = gguf.GGUFWriter(path, family)
    writer.add_block_count(depth)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads)
    writer.add_head_count_kv(kv_heads)
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config.get("rope_parameters", config)["rope_theta"])

    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    special = {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    ids = {**tokenizer["model"]["vocab"], **special}
    tokens = sorted(ids, key=ids.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smaug-bpe" if family == "smollm3" else "smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(transformers.AutoTokenizer.from_pretrained(folder).chat_template)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, depth)
    for name, weight in (item for shard in folder.glob("model*.safetensors") for item in load_file(shard).items()):
        # In float32, SmolLM3-3B would take 12 GB.
        weight = (weight.half() if family == "smollm3" and weight.ndim == 2 else weight.float()).numpy()
        if count := {"q_proj": heads, "k_proj": kv_heads}.get(name.split(".")[-2]):
            # llama.cpp rotates neighbouring coordinates, where transformers rotates the two halves.
            weight = weight.reshape(count, 2, -1, weight.shape[1]).swapaxes(1, 2).reshape(weight.shape)
        writer.add_tensor(names.get_name(name, try_suffixes=(".weight",)), weight)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
