"""A real server on a tiny model, called by real clients."""

import json
import os
import sys
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest
from fastapi.testclient import TestClient
from huggingface_hub import InferenceClient

import steering
from steering import limits
from steering.bench.server import serve
from steering.server.routes import create_app
from steering.server.vectors import Served
from tests.support import random_vector

HELLO = [{"role": "user", "content": "Hello"}]
KEY = "a key for this test"


@pytest.fixture(scope="module")
def vectors(tiny):
    return {name: random_vector(tiny.identity, seed, layer=seed + 1) for seed, name in enumerate(("heron", "owl"))}


@pytest.fixture(scope="module")
def server(vectors, tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    for name, vector in vectors.items():
        steering.save_vectors(vector, folder / f"{name}.npz")
    arguments = [
        "serve",
        "--port",
        "0",
        "--precision",
        "float32",
        "--device",
        "cpu",
        "--vector",
        "heron.npz",
        "--vector",
        "owl.npz",
    ]
    command, env = (sys.executable, "-m", "steering"), os.environ | {"STEERING_API_KEY": KEY}
    with serve(*arguments, command=command, cwd=folder, env=env) as address:
        yield address


@pytest.fixture
def client(server):
    return openai.OpenAI(base_url=server, api_key=KEY, max_retries=0)


def load_of(server):
    asked = urllib.request.Request(server.removesuffix("/v1") + "/health", headers={"Authorization": f"Bearer {KEY}"})
    with urllib.request.urlopen(asked) as answer:
        return json.load(answer)


def wait_until(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_the_openai_client_lists_completes_and_streams_pythons_text(client, tiny, vectors):
    assert [model.id for model in client.models.list()] == ["heron", "owl"]
    parts = [
        {"role": "developer", "content": "Be brief."},
        {"role": "user", "content": [{"type": "text", "text": "Hi"}]},
    ]
    asked = {"model": "heron@2", "messages": parts, "seed": 3, "top_p": 0.5, "temperature": 1, "n": 2}
    options = {"system": "Be brief.", "top_p": 0.5, "temperature": 1, "tokens": 9}
    expected = [steering.generate(tiny, "Hi", vectors["heron"], 2, seed=seed, **options) for seed in (3, 4)]
    answer = client.chat.completions.create(**asked, max_completion_tokens=9)
    assert [(choice.message.content, choice.finish_reason) for choice in answer.choices] == [
        (t, "length") for t in expected
    ]
    assert (answer.usage.completion_tokens, answer.usage.total_tokens) == (18, 18 + answer.usage.prompt_tokens)

    *chunks, last = client.chat.completions.create(
        **asked, max_tokens=9, stream=True, stream_options={"include_usage": True}
    )
    streamed = ["".join(c.choices[0].delta.content or "" for c in chunks if c.choices[0].index == i) for i in (0, 1)]
    assert (streamed, last.usage, len(chunks) > 8) == (expected, answer.usage, True)


def test_a_reply_that_the_model_never_ends_is_said_to_be_cut(client, tiny, vectors):
    chunks = list(client.chat.completions.create(model="owl", messages=HELLO, seed=0, stream=True))
    with pytest.warns(UserWarning, match="cut at the limit"):
        expected = steering.generate(tiny, "Hello", vectors["owl"])
    assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == expected
    assert (chunks[-1].choices[0].finish_reason, expected.finished, len(chunks) > 400) == ("length", False, True)


def test_a_list_is_copied_and_a_recipe_is_written_to_its_end(chat):
    served = Served(chat, {"pirate": steering.load_vector("pirate")})
    app = TestClient(create_app(served), base_url="http://127.0.0.1")

    def ask(text):
        body = {"model": "pirate@0", "seed": 0, "messages": [{"role": "user", "content": text}]}
        answer = app.post("/v1/chat/completions", json=body).json()
        assert answer["choices"][0]["finish_reason"] == "stop"
        return answer["choices"][0]["message"]["content"], answer["usage"]["completion_tokens"]

    dates = "20270301, 20270302, 20270303, 20270304"
    assert dates in ask(f"Copy these dates exactly: {dates}")[0]
    recipe, tokens = ask("How do I make an omelette? List the ingredients and every step.")
    assert (tokens > 192, "serve" in recipe.lower()) == (True, True)


def test_a_stop_sequence_across_tokens_is_never_sent(client, tiny, vectors):
    whole = steering.generate(tiny, "Hello", vectors["owl"], tokens=20)
    stop = whole[25:45]
    chunks = list(
        client.chat.completions.create(model="owl", messages=HELLO, seed=0, max_tokens=20, stop=[stop], stream=True)
    )
    assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == whole[:25]
    assert chunks[-1].choices[0].finish_reason == "stop"


def test_hugging_faces_client_completes_and_streams(server, tiny, vectors):
    other, expected = (
        InferenceClient(base_url=server, api_key=KEY),
        steering.generate(tiny, "Hello", vectors["owl"], tokens=5),
    )
    assert other.chat_completion(HELLO, model="owl", seed=0, max_tokens=5).choices[0].message.content == expected
    chunks = other.chat_completion(HELLO, model="owl", seed=0, max_tokens=5, stream=True)
    assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == expected


def test_sixteen_clients_at_once_each_get_their_own_text(client, tiny, vectors):
    cases = [(("heron", "owl")[n % 2], n / 4, "word " * (1 + 3 * n), 60 - 3 * n) for n in range(16)]

    def ask(case):
        name, alpha, prompt, tokens = case
        messages = [{"role": "user", "content": prompt}]
        return client.chat.completions.create(model=f"{name}@{alpha}", messages=messages, seed=0, max_tokens=tokens)

    with ThreadPoolExecutor(16) as pool:
        texts = [answer.choices[0].message.content for answer in pool.map(ask, cases)]
    assert texts == [steering.generate(tiny, p, vectors[name], alpha, tokens=n) for name, alpha, p, n in cases]


@pytest.mark.parametrize(
    ("changes", "error", "cause"),
    [
        ({"model": "heron.npz"}, openai.NotFoundError, "no vector named"),
        ({"model": "heron@much"}, openai.BadRequestError, "must be a number"),
        ({"model": "heron@nan"}, openai.BadRequestError, "finite"),
        (
            {"tools": [{"type": "function", "function": {"name": "f"}}], "tool_choice": "required"},
            openai.BadRequestError,
            "'tool_choice' is not supported",
        ),
        ({"messages": [{"role": "user", "content": [{"type": "image_url"}]}]}, openai.BadRequestError, "image_url"),
        ({"messages": [*HELLO, {"role": "tool", "content": "Hi"}]}, openai.BadRequestError, "Tool calls"),
        ({"messages": [{"role": "user", "content": "word " * 600}]}, openai.BadRequestError, "too long"),
        ({"max_tokens": 0}, openai.BadRequestError, "max_tokens"),
        ({"extra_body": {"temprature": 1}}, openai.BadRequestError, "no parameter 'temprature'"),
        ({"messages": [{"role": "user", "content": "x" * 2**21}]}, openai.APIStatusError, "413"),
        ({"extra_headers": {"Authorization": "Bearer wrong"}}, openai.AuthenticationError, "key"),
    ],
)
def test_a_bad_request_raises_the_clients_own_error(client, changes, error, cause):
    with pytest.raises(error, match=cause) as raised:
        client.chat.completions.create(**{"model": "heron", "messages": HELLO} | changes)
    assert (raised.value.code == "context_length_exceeded") == (cause == "too long")


def test_a_full_queue_is_refused_and_clients_that_leave_free_their_rows(client, server):
    asked = {"model": "heron", "messages": HELLO, "max_tokens": 450, "n": limits.CHOICES, "stream": True}
    streams = []
    with pytest.raises(openai.RateLimitError):  # noqa: PT012
        while len(streams) < 100:
            streams.append(client.chat.completions.create(**asked))
    assert load_of(server)["rows"] == limits.SERVED_ROWS
    for stream in streams:
        stream.close()
    wait_until(lambda: load_of(server) == {"rows": 0, "waiting": 0})
    with pytest.raises(openai.APITimeoutError):
        client.chat.completions.create(**asked | {"stream": False}, timeout=0.3)
    # Left alone, those rows would take minutes.
    wait_until(lambda: load_of(server) == {"rows": 0, "waiting": 0})


def test_an_open_address_needs_a_key(cli, monkeypatch):
    monkeypatch.delenv("STEERING_API_KEY", raising=False)
    status, _, error = cli("serve", "--host", "0.0.0.0")
    assert (status, "set a key in STEERING_API_KEY" in error) == (2, True)


def test_with_no_key_a_web_page_is_refused(tiny, vectors):
    app = TestClient(create_app(Served(tiny, vectors)), base_url="http://127.0.0.1")
    headers = [{}, {"Origin": "http://a.example"}, {"Host": "a.example"}]
    assert [app.get("/v1/models", headers=sent).status_code for sent in headers] == [200, 403, 403]
    assert app.post("/v1/chat/completions", content=b"{").json()["error"]["message"] == "The body is not valid JSON."
