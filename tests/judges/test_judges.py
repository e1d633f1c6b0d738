import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest

from steering.catalogue.authors import read_rewrites
from steering.judges.files import shipped_judges
from steering.judges.llm import KEY_VARIABLE, LocalJudge, RemoteJudge, read_rating

NAMES = {"austen": "Jane Austen"}


@pytest.mark.parametrize("name", ["embedding", "stylometric"])
def test_judges_fitted_on_real_prose_know_its_pastiche(name):
    rewrites, judge = read_rewrites(20), shipped_judges()[name]
    own, other = (judge.score(rewrites[author].texts, "shakespeare") for author in ("shakespeare", "hemingway"))
    assert 1 <= other.min() <= other.mean() < own.mean() - 0.5 < own.max() <= 5


@pytest.mark.parametrize(("answer", "rating"), [("4", 4), ("Rating: 2/5.", 2), ("On a scale of 1 to 5, 3.5", 3.5)])
def test_a_rating_is_read(answer, rating):
    assert read_rating(answer) == rating


@pytest.mark.parametrize("answer", ["", "I cannot say", "7", "0", "-3", "2 or 4", "10", "1 to 5"])
def test_an_unclear_answer_is_missing(answer):
    assert np.isnan(read_rating(answer))


def test_the_local_judge_rates_only_if_the_model_answers_with_a_digit(chat, tiny):
    assert 1 < LocalJudge(chat, NAMES).score(["She could not but be sensible of it."], "austen")[0] < 5
    assert np.isnan(LocalJudge(tiny, NAMES).score(["Anything."], "austen")[0])


def test_the_remote_judge_sends_the_key_and_counts_failures_as_missing(monkeypatch):
    seen = []

    class Endpoint(BaseHTTPRequestHandler):
        def do_POST(self):
            asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            text = asked["messages"][0]["content"].split('"')[1]
            seen.append((self.path, self.headers["Authorization"], asked["model"]))
            self.send_response(500 if text == "fail" else 200)
            self.end_headers()
            answer = {"choices": [{"index": 0, "message": {"role": "assistant", "content": text}}]}
            self.wfile.write(b"<html>" if text == "garble" else json.dumps(answer).encode())

    with HTTPServer(("127.0.0.1", 0), Endpoint) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        judge = RemoteJudge(f"http://127.0.0.1:{server.server_port}/v1", "some-model", NAMES)
        monkeypatch.setenv(KEY_VARIABLE, "secret")
        scores = judge.score(["4", "no idea", "fail", "garble", "2"], "austen")
        monkeypatch.delenv(KEY_VARIABLE)
        monkeypatch.setenv("HF_TOKEN", "hf_private")
        judge.score(["3"], "austen")
        server.shutdown()
    np.testing.assert_array_equal(scores, [4, np.nan, np.nan, np.nan, 2])
    assert seen[0] == ("/v1/chat/completions", "Bearer secret", "some-model")
    assert "hf_private" not in seen[-1][1]
