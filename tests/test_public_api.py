import json

import pytest

import steering
from steering import SteeringError
from tests.support import random_vector

MESSAGES = [{"role": r, "content": t} for r, t in (("user", "Hi"), ("assistant", "Ahoy"), ("user", "Go on"))]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"model": "gpt2"}, "`model` must be a Model, from steering.load_model"),
        ({"vector": "pirate"}, "`vector` must be a Vector"),
        ({"prompt": None}, "`prompt` must be a text or a list of messages"),
        ({"prompt": ["Hello"]}, "Message 1 must be like"),
        ({"prompt": MESSAGES[:2]}, "last message must be the user's"),
        ({"prompt": [{"role": "bot", "content": "Hi"}]}, "has the role 'bot'"),
        ({"alphas": 0.4}, "`alphas` must be a list of numbers"),
        ({"alphas": ["0.4"]}, "α must be a finite number"),
        ({"temperature": "hot"}, "`temperature` must be a number"),
        ({"layer": "2"}, "`layer` must be a whole number"),
        ({"operation": "remove"}, "Unknown operation"),
        ({"operation": "clamp", "scale": "token"}, "typical or the absolute scale"),
        ({"max_new_tokens": 5}, "takes model, prompt.*tokens.*max_new_tokens"),
    ],
)
def test_a_wrong_argument_is_named(tiny, changes, cause):
    with pytest.raises(SteeringError, match=cause):
        steering.generate_ladder(**{"model": tiny, "prompt": "Hi", "vector": random_vector(tiny.identity)} | changes)


def test_a_notebook_shows_a_ladder_and_a_vector_with_their_text_as_text(tiny):
    vector = random_vector(tiny.identity, name="<b>")
    ladder = steering.Ladder("Hi", [steering.Rung(0.5, "<script>", 0.9)], vector.name, tiny.name, (1,), "typical")
    assert "<td>0.5</td><td>0.90</td><td>–</td><td>&lt;script&gt;</td>" in ladder._repr_html_()
    assert "<th>&lt;b&gt;</th>" in vector._repr_html_()


def test_python_and_the_command_line_write_the_same_reply_with_a_shipped_name(cli, tiny, tmp_path):
    (tmp_path / "chat.json").write_text(json.dumps(MESSAGES[:2]))
    options = ["--vector", "pirate", "--model", tiny.name, "--precision", "float32", "--tokens", 6, "--json"]
    options += ["Go on", "--messages", tmp_path / "chat.json", "--reply-start", "Well,", "--alpha", 2]
    text = steering.generate(tiny, MESSAGES, steering.load_vector("pirate", tiny), 2, tokens=6, reply_start="Well,")
    assert json.loads(cli("generate", *options)[1])["text"] == text
    assert json.loads(cli("ladder", *options)[1])["rungs"][0]["text"] == text


@pytest.mark.parametrize(
    ("traits", "best", "said"), [((0.9, 0.6, 0.2, 0.19), 1, "Recommended"), ((0.1,) * 4, 1, "nothing to take away")]
)
def test_an_ablation_recommends_the_rung_without_the_trait(traits, best, said):
    rungs = [steering.Rung(index / 2, "Text", 1, trait=trait) for index, trait in enumerate(traits)]
    ladder = steering.Ladder("Hi", rungs, "v", "m", (1,), "typical", "ablate")
    assert (ladder.recommended, said in ladder.verdict()) == (best, True)
