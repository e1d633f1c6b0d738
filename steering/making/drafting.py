"""Turn one sentence into a pair of descriptions.

A small model cannot write the register, but it can say things in a voice. So it supplies the quoted phrases, the
compiler picks those that point the sentence's way, and the rest of the description is built around them.
"""

import re
from collections.abc import Sequence

import numpy as np

from nla.register import straighten
from steering import limits
from steering.catalogue.prompts import drafting_material
from steering.errors import SteeringError
from steering.generation.decoding import Row, write_texts
from steering.limits import check_length
from steering.making.compiling import quick_vector
from steering.model.activations import mean_activations, text_span
from steering.model.loading import Model
from steering.progress import Progress
from steering.settings import Settings
from steering.texts.descriptions import Pair
from steering.vectors.vector import unit

_CANDIDATES = 24
_PHRASES = 4
_DRAFTING = Settings(tokens=16, temperature=0.9, top_p=0.92, repetition_penalty=1.0, loop_guard=False)

_SPEAKING = r"(?:please |you should |always )*(?:talk|speak|write|answer|reply|respond|sound|act|behave)(?: to me)?"
_LABELS = (
    (rf"{_SPEAKING} (?:like|as|in the (?:voice|style|manner) of) (?!if|though)(.+)", "A reply in the voice of {}"),
    (r"(?:you are|you're|pretend to be|pretend you are|be) ((?:an?|the|my) .+)", "A reply in the voice of {}"),
    (r"(?:please )?(?:be|sound|act) (.+)", "A reply that is {}"),
    (rf"{_SPEAKING} (.+)", "A reply written {}"),
    (r"((?:an?|the) .+)", "A reply in the voice of {}"),
    (r"(.+)", "A reply that lives up to the words {}"),
)


def label_for(sentence: str) -> str:
    plain = " ".join(straighten(sentence).replace('"', "").split()).rstrip(".!")
    found = ((re.fullmatch(pattern, plain, re.IGNORECASE), label) for pattern, label in _LABELS)
    return next((label.format(match[1]) for match, label in found if match), "A reply")


def draft_pair(model: Model, sentence: str, progress: Progress, seed: int = 0) -> Pair:
    check_sentence(sentence)
    material = drafting_material()
    phrases = _best(model, sentence, _candidates(model, sentence, progress, seed), progress)
    if not phrases:
        raise SteeringError("The model found nothing to say in that voice: try other words.")
    last, following = phrases[0].split()[-2:]
    quoted = ", ".join(f'"{phrase}"' for phrase in phrases)
    guess = f'The last word is "{last.strip(",;")}", and the next is likely "{following.strip("?!")}".'
    return f"{label_for(sentence)}, answering the user: {quoted}. {guess}", material["negative"]


def check_sentence(sentence: str) -> None:
    check_length(sentence, "sentence")
    if len(sentence) > limits.SENTENCE_CHARACTERS:
        raise SteeringError(f"The sentence is too long: the limit is {limits.SENTENCE_CHARACTERS} characters.")


def _candidates(model: Model, sentence: str, progress: Progress, seed: int) -> list[str]:
    request = " ".join(sentence.split())
    lead = model.tokenizer.encode(drafting_material()["examples"].replace("{request}", request))
    rows = [Row(lead, seed=seed * _CANDIDATES + row) for row in range(_CANDIDATES)]
    texts = write_texts(model, rows, _DRAFTING, progress)
    # A phrase that ran out of tokens is kept as far as its last whole clause.
    whole = (re.match(r'[^"\n]+(?=")|[^"\n]+(?=[.,!?])', straighten(text)) for text in texts)
    phrases = (match[0].strip(" .,") for match in whole if match)
    return list(dict.fromkeys(phrase for phrase in phrases if len(phrase.split()) >= 3))


def _best(model: Model, sentence: str, phrases: Sequence[str], progress: Progress) -> list[str]:
    """The phrases furthest along the sentence's own direction, no two of them much alike."""
    if not phrases:
        return []
    progress("Choosing phrases", 0, 0)
    vector = quick_vector(model, [(sentence, "")], progress=progress)
    means = mean_activations(model, [text_span(model, f'They said, "{p}') for p in phrases], [vector.layer])[:, 0]
    chosen: list[str] = []
    for index in np.argsort([-unit(mean) @ vector.direction for mean in means]):
        words = _words(phrases[index])
        if all(len(words & _words(other)) <= len(words) / 2 for other in chosen):
            chosen.append(phrases[index])
    return chosen[:_PHRASES]


def _words(phrase: str) -> set[str]:
    return set(re.findall(r"\w+", phrase.lower()))
