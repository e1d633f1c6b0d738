"""A model's own prose, as the contrast for an author and as the scorers' class for nobody."""

import functools

from steering.catalogue.prompts import prompt_list
from steering.generation.decoding import row_for, write_texts
from steering.model.disk_cache import resumable_json
from steering.model.loading import Model
from steering.progress import Progress
from steering.settings import Settings
from steering.texts.prose import words_of

_SEEDS = range(1000, 1008)
_TOKENS = 48
_FEWEST_WORDS = 8


def unsteered_texts(model: Model, progress: Progress) -> list[str]:
    """Continuations of the even prompts. The odd ones are kept for reporting."""
    prompts = prompt_list("narrative")[0::2]
    texts: list[str] = []
    for done, seed in enumerate(_SEEDS):
        progress("Writing unsteered text", done, len(_SEEDS))
        rows = [row_for(model, prompt, seed) for prompt in prompts]
        write = functools.partial(write_texts, model, rows, Settings(tokens=_TOKENS))
        texts += resumable_json(model, [prompts, seed, _TOKENS], write)
    return [" ".join(words) for words in map(words_of, texts) if len(words) >= _FEWEST_WORDS]
