from steering.model.profiles import DEFAULT_PROFILES, profile_of
from steering.service.ladder_jobs import LadderRequest
from steering.service.links import link_notice, shipped_digests
from steering.service.recipes import CompiledRecipe, ShippedRecipe, blend_of

SMALL, LARGE = DEFAULT_PROFILES["chat"].identity, profile_of("HuggingFaceTB/SmolLM3-3B").identity
PIRATE = ShippedRecipe("pirate")
LOUD = CompiledRecipe("loud", pairs=(("A loud reply", "A soft reply"),))


def notice(recipe, digests, **settings):
    return link_notice(LadderRequest(recipe, "Hi", **settings), digests)


def test_a_link_to_a_vector_that_still_ships_has_no_notice_whichever_model_made_it():
    small, large = (shipped_digests(PIRATE, model) for model in (SMALL, LARGE))
    assert len({*small, *large}) == 2
    assert notice(PIRATE, small) == notice(PIRATE, large) == ""
    assert notice(PIRATE, shipped_digests(PIRATE, None)) == ""


def test_a_link_says_when_any_of_its_vectors_has_been_made_again():
    blend = blend_of([(1, PIRATE), (1, ShippedRecipe("poet")), (1, LOUD)])
    pirate, poet = shipped_digests(blend, SMALL)
    assert notice(blend, [pirate, poet]) == ""
    assert "newer than this link" in notice(blend, [pirate, "00000000"])


def test_a_link_with_no_digests_is_older_than_the_fitted_chat_voices_only():
    recipes = (PIRATE, ShippedRecipe("pirate-reconstructor"), ShippedRecipe("austen", "author"), LOUD)
    assert ["newer" in notice(recipe, None) for recipe in recipes] == [True, False, False, False]


def test_an_earlier_link_warns_of_other_text_only_for_a_guarded_reply():
    assert "earlier release" in notice(LOUD, None)
    assert notice(LOUD, []) == notice(LOUD, None, loop_guard=False) == notice(LOUD, None, temperature=0) == ""
    assert notice(ShippedRecipe("austen", "author"), None) == ""
