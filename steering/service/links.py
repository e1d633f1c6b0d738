"""A link names a shipped vector, and the name always means our best one. So a link also says which one it was."""

from collections.abc import Collection, Sequence

from steering.catalogue.vectors import find_shipped, shipped_vectors
from steering.model.identity import ModelIdentity
from steering.service.ladder_jobs import LadderRequest
from steering.service.recipes import BlendRecipe, Recipe, ShippedRecipe
from steering.sweeps.keys import digest_of


def shipped_digests(recipe: Recipe, model: ModelIdentity | None) -> list[str]:
    """Of each vector in the recipe that ships for this model."""
    vectors = (find_shipped(part.name, model) for part in _shipped_parts(recipe) if model)
    return [digest_of(vector) for vector in vectors if vector]


def link_notice(request: LadderRequest, digests: Collection[str] | None) -> str:
    """Why the link's text may not be what was shared. Only an earlier release's link has no digests."""
    if _is_newer(_shipped_parts(request.recipe), digests):
        return "The vector is newer than this link, so the text may differ from what was shared."
    if digests is None and request.guards_loops(request.recipe.role == "chat"):
        return "This link is from an earlier release, which steered replies in another way, so the text may differ."
    return ""


def _is_newer(parts: Sequence[ShippedRecipe], digests: Collection[str] | None) -> bool:
    if digests is None:
        # Of all that shipped before links held digests, only these have been made again.
        return any(part.role == "chat" and not part.entry.variant for part in parts)
    names = {part.name for part in parts}
    return not set(digests) <= {digest_of(vector) for vector in shipped_vectors() if vector.name in names}


def _shipped_parts(recipe: Recipe) -> list[ShippedRecipe]:
    parts = [part for _, part in recipe.parts] if isinstance(recipe, BlendRecipe) else [recipe]
    return [part for part in parts if isinstance(part, ShippedRecipe)]
