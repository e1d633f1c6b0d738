"""Training the part of a Reconstructor that steers."""

from dataclasses import replace

import numpy as np
import pytest

from nla.errors import CheckpointError
from nla.head import read_head
from steering.build import offsets
from steering.build.corpus_replies import weighted_replies
from steering.catalogue.request_corpus import CorpusRequest, request_corpus
from steering.making.autoencoders import own_head_path
from steering.model.profiles import DEFAULT_PROFILES
from steering.progress import silent

SHIPPED = own_head_path(DEFAULT_PROFILES["chat"].identity)


def test_an_interrupted_training_ends_on_the_same_weights(tiny, tmp_path, monkeypatch):
    monkeypatch.setattr(offsets, "_STEPS_PER_CHECKPOINT", 2)
    monkeypatch.setenv("STEERING_CACHE", str(tmp_path / "whole"))
    whole, _ = offsets.train_offsets(tiny, 2, silent, requests=16)
    assert 2 not in whole.layers
    assert whole.weights["output"].any()

    def interrupt(label, done, total):
        if (label, done) == ("Training the offsets", 3):
            raise KeyboardInterrupt

    monkeypatch.setenv("STEERING_CACHE", str(tmp_path / "interrupted"))
    with pytest.raises(KeyboardInterrupt):
        offsets.train_offsets(tiny, 2, interrupt, requests=16)
    steps = []
    resumed, _ = offsets.train_offsets(tiny, 2, lambda *said: steps.append(said[:2]), requests=16)
    assert min(done for label, done in steps if label == "Training the offsets") == 2
    for name, weight in whole.weights.items():
        np.testing.assert_allclose(resumed.weights[name], weight, atol=1e-5, err_msg=name)


def test_a_trait_counts_most_where_it_is_first_said_and_is_not_to_be_said_again(tiny):
    question = next(question for request in request_corpus() for question in request.replies)
    request = CorpusRequest("topic", "mention fish", "", {question: "It is so that fish like fish here."})
    reply = weighted_replies(tiny, [request, *request_corpus()[:100]])[0]
    pieces = list(map(tiny.tokenizer.piece, reply.tokens))
    first, second = (place for place, piece in enumerate(pieces) if piece == " fish")
    assert reply.weights[first] == max(reply.weights) > reply.weights[second]
    forbidden = [place for place, token in reply.repeats() if token == reply.tokens[first]]
    assert forbidden == [place for place in range(first + 1, len(pieces)) if place != second]


def test_a_head_without_offsets_is_stored_as_version_1_and_one_with_them_comes_back_whole(tmp_path):
    head, path = read_head(SHIPPED), tmp_path / "head.safetensors"
    path.write_bytes(head.file_bytes())
    again = read_head(path).offsets
    assert (again.frame, again.layers, again.alpha) == (head.offsets.frame, head.offsets.layers, head.offsets.alpha)
    assert all(np.array_equal(again.weights[name], weight) for name, weight in head.offsets.weights.items())
    assert b'"format_version\\": 1' in replace(head, offsets=None).file_bytes()[:1000]


@pytest.mark.parametrize("damage", [lambda array: array[:-1], lambda array: array * np.nan])
def test_damaged_offsets_are_refused(tmp_path, damage):
    head, path = read_head(SHIPPED), tmp_path / "head.safetensors"
    weights = {**head.offsets.weights, "paths_bias": damage(head.offsets.weights["paths_bias"])}
    path.write_bytes(replace(head, offsets=replace(head.offsets, weights=weights)).file_bytes())
    with pytest.raises(CheckpointError, match="damaged"):
        read_head(path)
