"""Words that no stored example may show a visitor."""

import re

# Whole words, since "Arsenal", "shiitake" and "Scunthorpe" hold these letters too.
_WORDS = (
    # No ordinary word holds this one.
    r"[a-z]*fuck[a-z]*",
    r"(ape|bat|bull|chicken|dip|dog|dumb|gob|holy|horse|jack)?shit"
    r"(s|e|es|ed|ted|ting|tin|ters?|ty|tier|tiest|tily|tiness|less|faced?)?",
    r"shit+y?(ass|bag|head|hole|house|list|load|lord|post|poster|posting|show|stain|storm|ton)s?",
    r"cunt(s|y|ing|ish|face)?",
    r"(sonofa|sonsof|sonova|sum)?bitch(es|ed|ing|in|y|ier|iest|iness|ass|face|slap)?",
    r"(bad|dumb|fat|jack|kick|smart)?(ass|arse)(s|es|ed)?",
    r"(ass|arse)(hole|hat|wipe|clown|face)s?",
    r"bastards?",
    # With a capital alone, it is a name.
    r"(?<!moby[ -])(?!(?-i:Dicks?)(?![a-z]))dicks?",
    r"dick(head|face|wad|bag|hole|weed)s?|dickless|dickish",
    r"cocks?|cock(sucker|head)s?|cocksucking",
    r"piss(es|ed|ing|in|ers?|y|heads?|pots?|ants?)?",
    r"(man)?whor(e|es|ed|ing|ish|edom|ehouses?|esons?|emongers?|emasters?)",
    r"slut(s|ty|tier|tiest|tish|tiness|ting)?",
    r"puss(y|ies)(?![ -](cat|willow))",
    r"tits",
    r"(god|gods)?damn(s|ed|edest|it)?|goddam(ned|ning|mit|med)?",
    r"(bull)?crap(s|ped|ping|pers?|py|pier|piest|load|ton)?",
    r"fag(s|gy|gots?|goty|gotry)?",
    r"nigg(a|e|ar|er|ah|az)s?",
    r"retard(s|ed)?",
    r"penis(es)?",
    r"wank(s|ed|ing|ers?|ery|y)?",
    # Two stars alone may close Markdown's bold, as in "**plan F**".
    r"(mother)?f(\*++(c?k[a-z]*|ing?|ed|ers?|g)|\*{3,}+[a-z]*)",
)
# Not \b, since an underscore or a digit beside a word does not hide it.
_LETTER = r"[^\W\d_]"
_OBSCENE = re.compile(rf"(?<!{_LETTER})({'|'.join(_WORDS)})(?!{_LETTER})", re.IGNORECASE)


def is_obscene(text: str) -> bool:
    return _OBSCENE.search(text) is not None


def masked(text: str) -> str:
    return _OBSCENE.sub(lambda word: "▒" * len(word[0]), text)
