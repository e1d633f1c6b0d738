"""What earlier releases left in links and browsers, as it is written today."""

from typing import Any

from steering.catalogue.entries import meant_by_earlier_release


def migrated_recipe(stored: Any) -> Any:
    """An earlier recipe has no `kind`, which followed from the fields that it filled."""
    if not isinstance(stored, dict) or "kind" in stored:
        return stored
    recipe = {"role": "chat", **stored}
    was_fitted = recipe.get("compiler") == "fitted"
    if isinstance(recipe.get("parts"), list) and recipe["parts"]:
        parts = [_migrated_part(part) for part in recipe["parts"]]
        return recipe | {"kind": "blend", "parts": parts}
    if recipe.get("pairs"):
        return recipe | {"kind": "fitted" if was_fitted else "compiled"}
    if recipe.get("packed"):
        return recipe | {"kind": "file", "is_fitted": was_fitted}
    return recipe | {"kind": "shipped", "name": meant_by_earlier_release(str(recipe.get("name")))}


def _migrated_part(part: Any) -> Any:
    return [migrated_recipe(item) for item in part] if isinstance(part, list) else part


def migrated_request(stored: Any) -> Any:
    """An earlier link spells out every setting that there was, and there was no guard against loops."""
    is_earlier = isinstance(stored, dict) and isinstance(stored.get("recipe"), dict) and "kind" not in stored["recipe"]
    return {"loop_guard": False, **stored} if is_earlier else stored
