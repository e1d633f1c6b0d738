"""What real clients send with their own defaults."""

import collections
import json
import os
import signal
import sys

import openai
import psutil
import pytest
import torch
from fastapi.testclient import TestClient

import steering
from steering.bench.server import serve
from steering.server.routes import create_app
from steering.server.vectors import Served, open_served
from tests.support import Reference, random_vector

HELLO = [{"role": "user", "content": "Hello"}]
TOOL = {"type": "function", "function": {"name": "get_weather", "parameters": {"type": "object"}}}


def client_of(served, **options):
    app = TestClient(create_app(served, **options), base_url="http://127.0.0.1")

    def post(route, **body):
        answer = app.post(f"/v1/{route}", json=body)
        return answer.json() if not body.get("stream") else answer.text

    post.app = app
    return post


@pytest.fixture(scope="module")
def owl(tiny):
    return random_vector(tiny.identity)


@pytest.fixture(scope="module")
def post(tiny, owl):
    return client_of(Served(tiny, {"owl": owl}))


def reply(post, messages=HELLO, **fields):
    answer = post("chat/completions", **{"model": "owl", "messages": messages, "seed": 0, "max_tokens": 6} | fields)
    return answer["choices"][0]["message"]["content"]


@pytest.mark.parametrize(
    "fields",
    [
        {"tools": [TOOL], "tool_choice": "auto"},
        {"store": True, "prompt_cache_retention": "24h"},
        {"stop": list("¹²³⁴⁵⁶")},
    ],
)
def test_what_does_not_change_the_answer_is_taken(post, fields):
    assert reply(post, **fields) == reply(post)


def test_a_large_cap_is_lowered_to_what_can_be_written(post, tiny):
    answer = post(
        "chat/completions", model="owl", messages=[{"role": "user", "content": "word " * 470}], max_tokens=4096
    )
    assert (answer["usage"]["total_tokens"], answer["choices"][0]["finish_reason"]) == (tiny.context_length, "length")


def test_a_later_system_turn_counts_and_a_last_assistant_turn_is_gone_on_from(post, tiny, owl):
    turns = [*HELLO, {"role": "assistant", "content": "Hi."}, {"role": "user", "content": "And?"}]
    later = [*turns[:2], {"role": "system", "content": "Be brief."}, turns[2]]
    assert reply(post, later) == steering.generate(tiny, turns, owl, system="Be brief.", tokens=6) != reply(post, turns)
    begun = [*HELLO, {"role": "assistant", "content": "My name is"}]
    assert reply(post, begun) == steering.generate(tiny, "Hello", owl, reply_start="My name is", tokens=6)


def test_each_request_with_no_seed_gets_its_own_and_is_told_which(post):
    first, second = (post("chat/completions", model="owl", messages=HELLO, max_tokens=6) for _ in range(2))
    assert first["choices"] != second["choices"]
    assert reply(post, seed=first["seed"]) == first["choices"][0]["message"]["content"]


@pytest.mark.parametrize(("presence", "frequency"), [(-2, 0), (0, -0.7), (-2, 0.9)])
def test_the_penalties_are_openais(post, tiny, presence, frequency):
    reference = Reference(tiny.name)
    ids, written = reference.ids("Hello"), []
    for _ in range(12):
        with torch.no_grad():
            logits = reference.module(torch.cat([ids, torch.tensor([written], dtype=torch.long)], 1)).logits[0, -1]
        for token, count in collections.Counter(written).items():
            logits[token] -= presence + frequency * count
        written.append(int(logits.argmax()))
    greedy = {"model": "owl@0", "temperature": 0, "max_tokens": 12}
    found = reply(post, presence_penalty=presence, frequency_penalty=frequency, **greedy)
    assert found == reference.tokenizer.decode(written) != reply(post, **greedy)


def test_a_base_model_completes_texts_and_tokens_as_python_does(gpt2):
    post = client_of(open_served([], gpt2.name, "cpu", "auto", lambda *_: None))
    prompts, asked = ["The nurse opened", "At dawn"], {"model": "austen@0.3", "seed": 4, "max_tokens": 8}
    expected = [
        steering.generate(gpt2, prompt, steering.load_vector("austen"), 0.3, seed=4, tokens=8) for prompt in prompts
    ]
    for given in (prompts, list(map(gpt2.tokenizer.encode, prompts))):
        assert [choice["text"] for choice in post("completions", prompt=given, **asked)["choices"]] == expected
    events = post("completions", prompt=prompts[0], stream=True, echo=True, **asked).split("\n\n")[:-2]
    assert "".join(json.loads(event[6:])["choices"][0]["text"] for event in events) == prompts[0] + expected[0]
    assert "does not have" in post("completions", prompt=[10**6], **asked)["error"]["message"]
    assert "/v1/completions" in post("chat/completions", messages=HELLO, **asked)["error"]["message"]


def test_only_a_named_origin_may_call_from_a_web_page(tiny, owl):
    app = client_of(Served(tiny, {"owl": owl}), origins=["http://a.example"]).app
    named, other = (app.get("/v1/models", headers={"Origin": f"http://{name}.example"}) for name in "ab")
    assert (named.status_code, named.headers["access-control-allow-origin"], other.status_code) == (
        200,
        "http://a.example",
        403,
    )
    asking = {
        "Origin": "http://a.example",
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "authorization",
    }
    assert app.options("/v1/chat/completions", headers=asking).status_code == 200


SLOW_SERVER = """import sys, time
from steering.cli import main
from steering.generation.decoding import Batch
from steering.server import listening
step, listening._GRACE_SECONDS = Batch.step, 3
Batch.step = lambda batch: (time.sleep(0.05), step(batch))
main(sys.argv[1:])"""


def test_on_sigterm_a_short_reply_finishes_and_a_long_one_ends_in_an_error(owl, tmp_path):
    steering.save_vectors(owl, tmp_path / "owl.npz")
    arguments = ("serve", "--port", "0", "--device", "cpu", "--vector", tmp_path / "owl.npz")
    with serve(*arguments, command=(sys.executable, "-c", SLOW_SERVER)) as address:
        client = openai.OpenAI(base_url=address, api_key="none", max_retries=0)
        long, short = (
            client.chat.completions.create(model="owl", messages=HELLO, max_tokens=n, stream=True) for n in (400, 5)
        )
        (server,) = (child for child in psutil.Process().children() if SLOW_SERVER in child.cmdline())
        os.kill(server.pid, signal.SIGTERM)
        assert list(short)[-1].choices[0].finish_reason == "length"
        with pytest.raises(openai.APIError, match="shutting down"):
            list(long)
