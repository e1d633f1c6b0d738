"""How often the default precision writes the very text that float32 does."""

import steering
from steering.catalogue.prompts import prompt_list
from steering.model.loading import load_model
from steering.progress import Progress, last

_VECTORS = ("shakespeare", "austen", "hemingway-mean")


def compare_precisions(name: str, ladders: int, progress: Progress) -> dict[str, object]:
    """Default ladders, each on a prompt and a seed of its own. The control is float32 at another seed."""
    default, exact = (load_model(name, "cpu", precision, progress) for precision in ("auto", "float32"))
    prompts = prompt_list("chat" if exact.tokenizer.is_chat else "narrative")[-ladders:]

    def texts(model: steering.Model, place: int, seed: int) -> list[str]:
        vector = steering.load_vector(_VECTORS[place % len(_VECTORS)], model)
        return [rung.text for rung in last(steering.stream_ladder(model, prompts[place], vector, seed=seed)).rungs]

    same: list[bool] = []
    for place in range(len(prompts)):
        progress("Writing ladders", place, len(prompts))
        expected = texts(exact, place, place)
        same += map(str.__eq__, texts(default, place, place), expected)
    control = list(map(str.__eq__, texts(exact, place, place + 1), expected))
    return {
        "path": default.network.path,
        "rungs": len(same),
        "same_text": round(sum(same) / len(same), 3),
        "same_text_at_another_seed": round(sum(control) / len(control), 3),
    }
