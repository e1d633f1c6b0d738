import json
import os
import subprocess
import sys
import time
from pathlib import Path
from urllib.request import urlopen

import pytest

import steering
from steering import SteeringError
from steering.bench.server import free_port
from tests.support import installed, random_vector, tiny_module, tiny_tokenizer
from tests.vectors.llama_cpp import write_gguf_model

PROMPT = "Tell me about the harbour"


@pytest.fixture
def vector(tiny):
    return steering.extract_vector(tiny, ["Arr, matey, hoist the sail"], ["Please sign the form"], name="salty").at(
        2, 1
    )


@pytest.fixture
def base(tiny_folder, tmp_path):
    write_gguf_model(tiny_folder("llama"), tmp_path / "base.gguf")
    return tmp_path / "base.gguf"


@pytest.fixture
def ollama(tmp_path):
    """Runs an `ollama` command against a server of our own, and gives that server's address."""
    program = installed("ollama")
    host = f"127.0.0.1:{free_port()}"
    environment = os.environ | {"HOME": str(tmp_path), "OLLAMA_HOST": host, "OLLAMA_NO_CLOUD": "1"}

    def run(*arguments):
        return subprocess.run([program, *map(str, arguments)], env=environment, capture_output=True).returncode

    with subprocess.Popen([program, "serve"], env=environment, stderr=subprocess.DEVNULL) as server:
        try:
            while run("list") and server.poll() is None:
                time.sleep(0.2)
            yield run, f"http://{host}"
        finally:
            server.terminate()


@pytest.mark.heavy
def test_real_ollama_writes_the_steered_reply(cli, tiny, vector, base, ollama, tmp_path):
    run, address = ollama
    steering.save_vectors(vector, tmp_path / "v.npz")
    assert cli("bake", tmp_path / "v.npz", "--alpha", 0.6, "--base", base, "--out", tmp_path / "baked")[0] == 0
    assert run("create", "salty", "-f", tmp_path / "baked" / "Modelfile") == 0
    options = {"temperature": 0, "num_predict": 6, "repeat_penalty": 1}
    asked = {"model": "salty", "messages": [{"role": "user", "content": PROMPT}], "stream": False, "options": options}
    with urlopen(f"{address}/api/chat", json.dumps(asked).encode()) as answer:
        reply = json.load(answer)["message"]["content"]
    ladder = steering.generate_ladder(tiny, PROMPT, vector, [0, 0.6], tokens=6, temperature=0, reply_only=False)
    assert ladder.rungs[0].text.strip() != reply.strip() == ladder.rungs[1].text.strip()


def test_what_a_bias_cannot_hold_is_refused_with_the_route_that_works(vector, tiny_folder, base, tmp_path):
    qwen = steering.load_model(tiny_folder("qwen2"))
    other = steering.load_model(tiny_folder("llama", 1))
    (tmp_path / "full").mkdir()
    (tmp_path / "full" / "notes.txt").touch()
    for cause, baked, options in (
        ("qwen2 model has no bias.*steering.apply", random_vector(qwen.identity), {}),
        ("cannot express ablate", vector, {"operation": "ablate"}),
        ("cannot express the token scale", vector, {"scale": "token"}),
        ("base.gguf is another model", steering.extract_vector(other, ["Arr, matey"], ["Sign here"]), {"base": base}),
        ("was made for", vector, {"base": tiny_folder("llama", 1)}),
        ("is not empty", vector, {"out": tmp_path / "full"}),
    ):
        with pytest.raises(SteeringError, match=cause):
            steering.bake(baked, **{"out": tmp_path / "out"} | options)
    assert not (tmp_path / "out").exists()


_GREEDY = """
import json, sys, transformers
written = []
for folder in sys.argv[1:]:
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model = transformers.AutoModelForCausalLM.from_pretrained(folder).float()
    turns = [{"role": "user", "content": "It is 1984 ,  and  the harbour"}]
    text = tokenizer.apply_chat_template(turns, tokenize=False) if tokenizer.chat_template else turns[0]["content"]
    tokens = model.generate(**tokenizer(text, return_tensors="pt"), max_new_tokens=24, do_sample=False)[0]
    written.append([tokens.tolist(), tokenizer.decode(tokens)])
print(json.dumps([transformers.__version__[0], written]))
"""


def test_transformers_4_and_5_write_the_same_text_from_a_baked_folder(tmp_path):
    older = Path(__file__).parents[2] / "build" / "transformers4"
    assert older.is_dir(), "run `make build/transformers4`"
    rope = {"rope_type": "linear", "rope_theta": 30.0, "factor": 2.0}
    llama = {"rope_parameters": rope, "initializer_range": 0.4}
    for family, changes in (("llama", llama), ("smollm3", {}), ("gpt2", {})):
        tiny_module(family, **changes).save_pretrained(tmp_path / family)
        tiny_tokenizer(chat=family != "gpt2").save_pretrained(tmp_path / family)
        steering.bake(random_vector(steering.load_model(tmp_path / family).identity), tmp_path / f"baked-{family}", 0.2)
    command = [sys.executable, "-c", _GREEDY, *map(str, tmp_path.glob("baked-*"))]
    four, five = (
        json.loads(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": path})) for path in (str(older), "")
    )
    assert (four[0], five[0], four[1]) == ("4", "5", five[1])
