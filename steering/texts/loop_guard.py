"""Keep a steered reply from going round. A push does not stop once it has been obeyed."""

import re
from collections import defaultdict
from collections.abc import Sequence

# DRY, with llama.cpp's usual figures: a token that would extend a repeat of n tokens loses 0.8 × 1.75^(n − 2) nats.
DRY_NATS = 0.8
DRY_BASE = 1.75
DRY_ALLOWED = 2
LONGEST_REPEAT = 12

_NUMBER = re.compile(
    r"\d|\b(?:zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w+teen|(?:twen|thir|for|fif)ty"
    r"|(?:six|seven|eigh|nine)ty|hundred|thousand|\w+illion)\b",
    re.IGNORECASE,
)
# A word with a digit, a capital after its first letter, or a sign between its letters.
_CODE = re.compile(r"\d|\w[A-Z]|\w[-_./@:+#]+\w")
_SOURCE_CODE = re.compile(r"[`={}\\]|\w[(\[]|\w_\w|</?\w+>|^(?:import|from|def|class|return) ", re.MULTILINE)
# The shorter finds the opening of a copy. The longer tells it from the same two words elsewhere in the reply.
_COPIED_WORDS = (2, 5)
_SIGNS_AROUND = "\"'“”‘’()[]<>*,.;:!?"


class Conversation:
    """What a reply may copy."""

    def __init__(self, messages: Sequence[tuple[str, str]] = ()) -> None:
        words = [word for _, text in messages for word in text.split()]
        self.users_text = " ".join(word for role, text in messages if role != "assistant" for word in text.split())
        self.replies = [" ".join(text.split()) for role, text in messages if role == "assistant"]
        self.codes = {word.strip(_SIGNS_AROUND) for word in words if _CODE.search(word)}


def repeat_penalties(reply: Sequence[int]) -> dict[int, float]:
    """The nats that each token loses."""
    penalties: dict[int, float] = defaultdict(float)
    for end in range(len(reply) - 1):
        length = 0
        while length <= min(end, LONGEST_REPEAT - 1) and reply[end - length] == reply[-1 - length]:
            length += 1
        if length >= DRY_ALLOWED:
            following = reply[end + 1]
            penalties[following] = max(penalties[following], DRY_NATS * DRY_BASE ** (length - DRY_ALLOWED))
    return penalties


def is_verbatim(reply: str, piece: str, conversation: Conversation) -> bool:
    """Whether the reply's next piece belongs to a number, a code, source code, a quotation or a copied passage.

    These repeat themselves by nature, and any other piece would make them wrong.
    """
    if continues_word(reply, piece) or _SOURCE_CODE.search(reply + piece) or _in_quotation(reply):
        return True
    # The word before counts too, since "2 cups" is one quantity.
    words = (reply + piece).split()[-2:]
    begun = words[-1].strip(_SIGNS_AROUND) if words else ""
    return (
        any(map(_NUMBER.search, words))
        or (bool(begun) and any(code.startswith(begun) for code in conversation.codes))
        or _copies(reply + piece, conversation)
    )


def _copies(reply: str, conversation: Conversation) -> bool:
    """An earlier reply may be copied once. Any more, and its phrases would go round for ever, turn after turn."""
    words = reply.split()
    phrases = [" ".join(words[-count:]).lstrip(_SIGNS_AROUND) for count in _COPIED_WORDS]
    return phrases[0] in conversation.users_text or any(
        _uses(phrase, " ".join(words)) <= _uses(phrase, earlier)
        for phrase in phrases
        for earlier in conversation.replies
    )


def _uses(phrase: str, text: str) -> int:
    return len(re.findall(f"(?={re.escape(phrase)})", text))


def continues_word(reply: str, piece: str) -> bool:
    return reply[-1:].isalnum() and piece[:1].isalnum()


def _in_quotation(reply: str) -> bool:
    return reply.count('"') % 2 == 1 or reply.rfind("“") > reply.rfind("”")
