"""What to tell someone who asks a small model for more than it can write."""

import re

from steering.model.identity import ModelIdentity
from steering.model.profiles import profile_of
from steering.vectors.vector import Vector

_LANGUAGES = (
    "arabic|bengali|chinese|czech|danish|dutch|finnish|french|german|greek|hebrew|hindi|hungarian|indonesian|italian|"
    "japanese|korean|latin|mandarin|norwegian|persian|polish|portuguese|romanian|russian|spanish|swahili|swedish|thai|"
    "turkish|ukrainian|urdu|vietnamese|español|français|deutsch"
)
# What follows the name tells "in French, please" from "in French cooking".
_ASKS_FOR_LANGUAGE = re.compile(
    rf"(^|\b(in|into|en|auf|only|use|write|speak\w*) )({_LANGUAGES})"
    r"(\s*([^\w\s-]|$)| (only|language|please|and|at|all|for|from|to|with|when|whatever|no|every)\b)",
    re.IGNORECASE,
)
_ASKS_FOR_FORMAT = re.compile(
    r"\b(json|xml|yaml|csv|html|markdown|format|(as|in) a table|(a|numbered) list|emojis?|hashtags?|poem|rhym\w+|verse"
    r"|haiku|all caps|capital letters|(in|only) capitals|(upper|lower).?case|quotation marks|bold|highlight\w*"
    r"|(first|last) (word|sentence|line)|exactly \w+ (words|sentences|lines))\b",
    re.IGNORECASE,
)


def caveat_for(vector: Vector) -> str:
    """One sentence, or none if nothing that the vector was asked for is known to be beyond its model."""
    larger = larger_model(vector.model)
    if not larger or vector.trait.opposed:
        return ""
    for request, _ in vector.trait.descriptions:
        if _ASKS_FOR_LANGUAGE.search(request):
            return f"{vector.model.short_name} writes other languages badly, steered or not: use {larger} for that."
        if vector.has_activation and _ASKS_FOR_FORMAT.search(request):
            return f"The Reconstructor seldom gets a format right: fit the vector to example replies, or use {larger}."
    return ""


def larger_model(model: ModelIdentity | str) -> str | None:
    """The model that follows more requests than this one."""
    profile = profile_of(model)
    return profile.larger if profile else None
