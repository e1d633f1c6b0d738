import json

import numpy as np
import pandas as pd
import pytest
import torch

import steering
from steering import SteeringError
from tests.support import random_vector, stored_offsets

MESSAGES = [{"role": r, "content": t} for r, t in (("user", "Hi"), ("assistant", "Ahoy"), ("user", "Go on"))]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"model": "gpt2"}, "`model` must be a Model, from steering.load_model"),
        ({"vector": "pirate"}, "`vector` must be a Vector"),
        ({"prompt": None}, "`prompt` must be a text or a list, not NoneType"),
        ({"prompt": ["Hello"]}, "Each item of `prompt` must be a dict"),
        ({"prompt": MESSAGES[:2]}, "last message must be the user's"),
        ({"prompt": [{"role": "bot", "content": "Hi"}]}, "has the role 'bot'"),
        ({"alphas": 0.4}, "`alphas` must be a list, not float"),
        ({"alphas": ["0.4"]}, "Each item of `alphas` must be a number"),
        ({"temperature": "hot"}, "`temperature` must be a number"),
        ({"layer": "2"}, "`layer` must be a whole number"),
        ({"operation": "remove"}, "`operation` must be 'add', 'ablate' or 'clamp'"),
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
    options = [
        "--vector",
        "pirate-reconstructor",
        "--model",
        tiny.name,
        "--precision",
        "float32",
        "--tokens",
        6,
        "--json",
    ]
    options += ["Go on", "--messages", tmp_path / "chat.json", "--reply-start", "Well,", "--alpha", 2]
    vector = steering.load_vector("pirate-reconstructor", tiny)
    text = steering.generate(tiny, MESSAGES, vector, 2, tokens=6, reply_start="Well,")
    assert json.loads(cli("generate", *options)[1])["text"] == text
    assert json.loads(cli("ladder", *options)[1])["rungs"][0]["text"] == text


@pytest.mark.parametrize(
    ("traits", "best", "said"), [((0.9, 0.6, 0.2, 0.19), 1, "Recommended"), ((0.1,) * 4, 1, "nothing to take away")]
)
def test_an_ablation_recommends_the_rung_without_the_trait(traits, best, said):
    rungs = [steering.Rung(index / 2, "Text", 1, trait=trait) for index, trait in enumerate(traits)]
    ladder = steering.Ladder("Hi", rungs, "v", "m", (1,), "typical", "ablate")
    assert (ladder.recommended, said in ladder.verdict()) == (best, True)


TEXTS = ["The sea was calm tonight.", "A slow wave came in.", "Gulls cried above the boats."]
COLUMNS = {"NumPy": np.array, "pandas": lambda values: pd.Series(values, index=range(10, 10 + len(values)))}


@pytest.mark.parametrize("column", COLUMNS.values(), ids=COLUMNS)
@pytest.mark.parametrize(
    "call",
    [
        lambda model, given: stored_offsets(steering.extract_vector(model, given(TEXTS[:2]), given(TEXTS[1:]))),
        lambda model, given: stored_offsets(steering.extract_vectors(model, {"a": given(TEXTS), "b": given(TEXTS[1:])})["a"]),
        lambda model, given: stored_offsets(steering.compile_vector(model, given(TEXTS[:2]), given(TEXTS[1:]), "direct")),
        lambda model, given: stored_offsets(steering.fit_vector(model, given(TEXTS), given(TEXTS[:2]))),
        lambda model, given: steering.score_coherence(model, given(TEXTS)),
        lambda model, given: json.dumps(steering.generate_ladder(model, "Hi", random_vector(model.identity), given([0, 2]), tokens=np.int64(2)).to_dict()),
        lambda model, given: json.dumps(steering.evaluate(model, random_vector(model.identity), [TEXTS], given([1, 2]), given([0, 1])).to_dict()),
    ],
)  # fmt: skip
def test_an_array_or_a_column_gives_what_a_list_does(tiny, few_steps, column, call):
    assert call(tiny, column) == call(tiny, list)


def test_a_table_or_a_tensor_gives_what_a_list_does(tiny, few_steps):
    vector, rows = random_vector(tiny.identity), [("Tea?", "Yes, with milk", "No"), ("Far?", "A mile", "Too far")]
    table = pd.DataFrame(rows, columns=["prompt", "chosen", "rejected"])
    assert steering.evaluate(tiny, vector, table, torch.ones(1)) == steering.evaluate(tiny, vector, rows, [1.0])
    fits = (steering.fit_vector(tiny, given) for given in (table[["prompt", "chosen"]], [row[:2] for row in rows]))
    assert stored_offsets(next(fits)) == stored_offsets(next(fits))
    with pytest.raises(SteeringError, match="Each item of `texts` must be a text"):
        steering.score_coherence(tiny, pd.Series(["Hello", None]))
