import pytest

from steering.texts.obscenity import is_obscene, masked

ORDINARY = """Arsenal, arsenic, parse, Scunthorpe, shiitake, shitake, Matsushita, mishit, mishits, Amsterdam, Fagin,
fagotto, crappie, scrap, crapshoot, retardant, retardation, Wankel, swanky, pissoir, Pissarro, Dickens, Moby Dick,
MOBY-DICK, moby dick, Dick, Dick's hat, Philip K. Dick, cocktail, peacock, cocky, Hancock, pussycat, pussy willow, assess,
assistant, class, damnation, damning, Penistone, bastardise, niggardly, snigger, Niger, titles, Slutsky, whorl,
**plan F**, f*x, Sussex"""
OBSCENE = """fuck, FUCK, fucking, fucked, motherfucker, clusterfuck, shit, shits, bullshit, bullshitting, shitty, shithead,
asshole, assholes, ass, dumbass, arse, arsehole, goddamn, goddamned, damn, damned, cunt, bitch, bitches, bitching,
bastard, dick, DICK, dicks, Dickhead, cock, cocksucker, piss, pissed, whore, whores, slutty, pussy, tits, crap, crappy,
fag, faggot, nigger, retard, retarded, penis, wanker, f***, f**k, f***ing, f*cking"""


def listed(words):
    return [word.strip() for word in words.split(",")]


@pytest.mark.parametrize("word", listed(ORDINARY))
def test_an_ordinary_word_stays(word):
    assert not is_obscene(f"See {word} now.")
    assert masked(f"See {word} now.") == f"See {word} now."


@pytest.mark.parametrize("word", listed(OBSCENE))
def test_an_obscenity_is_masked_whole(word):
    assert is_obscene(f"See {word} now.")
    assert masked(f"See {word} now.") == f"See {'▒' * len(word)} now."


def test_marks_beside_a_word_neither_hide_it_nor_are_masked():
    assert masked("**Shit**, _damn_, shit2 and half-assed Arsenal") == "**▒▒▒▒**, _▒▒▒▒_, ▒▒▒▒2 and half-▒▒▒▒▒ Arsenal"
