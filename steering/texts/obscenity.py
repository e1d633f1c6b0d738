"""Words that no stored example may show a visitor."""

import re

_OBSCENE = re.compile(
    r"fuck|shit|\bcunt|\bbitch|\bass(es|holes?)?\b|\barse|\bbastard|\bdicks?\b|\bcocks?\b|\bpiss|\bwhore|\bslut"
    r"|\bpuss(y|ies)|\btits\b|damn|\bcrap|\bfag|\bnigg[ae]r?s?\b|\bretard|\bpenis|\bwank|\bf\*+",
    re.IGNORECASE,
)


def is_obscene(text: str) -> bool:
    return bool(_OBSCENE.search(text))


def masked(text: str) -> str:
    return re.sub(r"[\w*]+", lambda word: "▒" * len(word[0]) if is_obscene(word[0]) else word[0], text)
