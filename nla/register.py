"""The shape of a description: a genre label, what the passage does, quoted phrases, and a final-token guess."""

import re
from dataclasses import dataclass
from typing import Literal

Part = Literal["label", "quotes", "guess"]
Span = tuple[int, int]

# One character for one, so that offsets hold in the text as it was typed.
_STRAIGHT = str.maketrans("“”„«»‘’", '"""""\'\'')
_QUOTE = re.compile(r"""\"[^"\n]+"|(?<![\w"])'(?=\S)(?:[^'"\n]|(?<=\w)'(?=\w)){1,200}'(?!\w)""")
_GUESS = re.compile(
    r"\b(final|last|next|closing|concluding|trailing|following|likely|expected)[ -](\w+ )?(token|word|continuation)s?\b"
    r"|\btokens?\b(?=(:| after)? _)|^\s*next:|\b(the final|the closing) _"
    r"|\b(end(s|ing)?|stops?|stopping|clos(es|ing)|(breaks?|breaking|cuts?) off|halts?|pauses?) (on|at|after|with) _"
    r"|\b(expect(s|ing)?|predict(s|ing)?|anticipat(es|ing)|followed by|leading to) _"
    r"|_ (should |will |would |probably |likely )*(comes?|follows?)\b",
    re.IGNORECASE,
)
# To the first stop, or the first comma after two words: "Dry, terse notes" is one label.
_LABEL = re.compile(r"\s*(?:\w+: )?(?:(?:an? |the )?[^\W_][\w-]*, )*[^_,:;.!?\n(—]*", re.IGNORECASE)
# A full stop may sit inside a closing quotation mark, so a capital after one starts a sentence too.
_SENTENCE_BREAK = re.compile(r"(?<=[.!?])\s+|\n+|(?<=_) (?=[A-Z][a-z])")
_REQUEST = re.compile(
    r"(please|you|be|act|talk|speak|write|answer|reply|respond|sound|pretend|make|use|do|don't|always|never)\b"
    r"(?! (from|by|of|that)\b)",
    re.IGNORECASE,
)
_NEGATORS = {"not", "no", "non", "never", "without", "isn't", "doesn't", "don't", "opposite", "lacks", "lacking"}
_NEGATING_PREFIX = re.compile(r"^(un|in|im|dis|non|anti)")


@dataclass(frozen=True)
class Parts:
    """Where each part of a description is. A word quoted in the guess belongs to the guess."""

    label: list[Span]
    quotes: list[Span]
    guess: list[Span]


def straighten(description: str) -> str:
    return description.translate(_STRAIGHT)


def parse(description: str) -> Parts:
    text = straighten(description)
    quotes = [match.span() for match in _QUOTE.finditer(text)]
    masked = _QUOTE.sub(lambda match: "_" * len(match[0]), text)
    edges = [0, *(edge for match in _SENTENCE_BREAK.finditer(masked) for edge in match.span()), len(masked)]
    guess = []
    for start, end in zip(edges[0::2], edges[1::2], strict=True):
        found = _GUESS.search(masked[start:end])
        if found:
            # After a list of phrases in the same sentence, the guess starts at its own clause.
            clauses = re.finditer(r"(?<=_), (?=[a-zA-Z])|; ", masked[start : start + found.start() + 1])
            guess.append((start + max((clause.end() for clause in clauses), default=0), end))
    opening = _LABEL.match(masked)
    label_end = min([opening.end() if opening else 0, *(start for start, _ in guess)])
    words = text[:label_end].strip()
    return Parts(
        label=[(0, label_end)] if len(words.split()) >= 2 and not _REQUEST.match(words) else [],
        quotes=[quote for quote in quotes if not any(start <= quote[0] < end for start, end in guess)],
        guess=guess,
    )


def texts_of(description: str, part: Part) -> list[str]:
    """The words of one part. Quoted phrases come without their marks."""
    trim = part == "quotes"
    return [description[start + trim : end - trim].strip() for start, end in getattr(parse(description), part)]


def ablate(description: str, *parts: Part) -> str:
    """The description without these parts, and without the punctuation that held them."""
    found = parse(description)
    kept = list(description)
    for part in parts:
        for start, end in getattr(found, part):
            kept[start:end] = "\0" * (end - start)
    text = re.sub(r"[:,;]? *\0+(?:[,;]? *(?:and|or|then)? *\0+)*", "", "".join(kept))
    return re.sub(r"^[\s,:;.—]+", "", text).strip()


def hints(positive: str, negative: str) -> list[str]:
    """What would make this pair compile better. No hint repeats the user's text."""
    advice: dict[Part, str] = {
        "label": "no genre label. Open by naming the voice, as in “A weary reply from a night nurse”",
        "quotes": "no quoted phrases. Add two or three things that this voice would say, in quotation marks",
        "guess": "no final-token guess. End with a line such as: The last word is “so”, and the next is likely “tired”",
    }
    sides = {side: parse(text) for side, text in (("positive", positive), ("negative", negative)) if text.strip()}
    found = []
    for part, fix in advice.items():
        lacking = [side for side, parts in sides.items() if not getattr(parts, part)]
        if lacking:
            found.append(f"{'Both sides have' if len(lacking) == 2 else f'The {lacking[0]} has'} {fix}.")
    if only_negates(positive, negative):
        found.append(
            "The negative only negates the positive, so both name the same trait and it cancels. "
            "Describe a different passage instead: a blunt reply against a gushing one."
        )
    return found


def only_negates(positive: str, negative: str) -> bool:
    """Whether the negative's opening is the positive's, with little added but "not"."""

    def opening_words(text: str) -> set[str]:
        return set(re.findall(r"[a-z']+", re.split(r'[:."\n]', straighten(text).lower().strip())[0]))

    toward, away = opening_words(positive), opening_words(negative)
    added = away - toward - {"a", "an", "the", "is", "that", "do", "does", "at", "all", "of", "any", "be", "in"}
    negating = {word for word in added if word in _NEGATORS or _NEGATING_PREFIX.sub("", word) in toward}
    return bool(negating) and len(added - negating) <= 1
