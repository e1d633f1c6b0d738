"""Write tiny checkpoints in the released format."""

import torch
import transformers
import yaml
from safetensors.torch import load_file, save_file

from tests.support import tiny_module, tiny_tokenizer

LAYER = 2
WIDTH = 32
MARK = "㈎"
TEMPLATES = {
    "ar": "Summary of the following text: <text>{explanation}</text> <summary>",
    "av": "Here is the vector:\n\n<concept>{injection_char}</concept>\n\nPlease provide an explanation.",
}


def write_checkpoint(folder, family, role, old_names=False):
    """Returns the whole module that the checkpoint was cut from."""
    tokenizer = tiny_tokenizer()
    tokenizer.add_tokens([MARK])
    blocks = {"num_hidden_layers": LAYER + 1} if role == "ar" else {}
    module = tiny_module(family, seed=7, vocab_size=len(tokenizer), tie_word_embeddings=False, **blocks)
    if family == "gemma3":
        tokenizer.add_bos_token = True
    module.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    # transformers chooses the class by the model's family, and Qwen's splits text in its own way.
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    if role == "ar":
        weights = load_file(folder / "model.safetensors")
        del weights["model.norm.weight"], weights["lm_head.weight"]
        save_file({key: weight.clone() for key, weight in weights.items()}, folder / "cut", {"format": "pt"})
        (folder / "cut").replace(folder / "model.safetensors")
        save_file({"weight": torch.randn(WIDTH, WIDTH)}, folder / "value_head.safetensors")

    ids = tokenizer.encode(TEMPLATES["av"].format(injection_char=MARK))
    place = ids.index(tokenizer.convert_tokens_to_ids(MARK))
    names = {"ar": "critic", "av": "actor"} if old_names else {"ar": "ar", "av": "av"}
    sidecar = {
        "kind": "nla_model",
        "schema_version": 2,
        "role": names[role],
        "d_model": WIDTH,
        "extraction": {"injection_scale": 15.0 if role == "av" else None, "mse_scale": WIDTH**0.5},
        "tokens": {
            "injection_char": MARK,
            "injection_token_id": ids[place],
            "injection_left_neighbor_id": ids[place - 1],
            "injection_right_neighbor_id": ids[place + 1],
        },
        "prompt_templates": {names[key]: template for key, template in TEMPLATES.items()},
        **({"critic": {"extraction_layer_index": LAYER}} if old_names else {"extraction_layer_index": LAYER}),
    }
    (folder / "nla_meta.yaml").write_text(yaml.safe_dump(sidecar, allow_unicode=True), encoding="utf-8")
    return module, tokenizer
