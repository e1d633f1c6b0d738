"""What is known of the models that vectors are shipped for."""

from dataclasses import dataclass
from pathlib import Path

from steering import defaults
from steering.defaults import Role
from steering.errors import SteeringError
from steering.model.identity import LOCAL, ModelIdentity
from steering.paths import results_folder


@dataclass(frozen=True)
class Profile:
    identity: ModelIdentity
    role: Role
    writer: str = defaults.WRITER_MODEL
    """A larger model to write its example replies."""

    @property
    def folder(self) -> Path:
        return results_folder(self.identity.name)


GPT2 = Profile(ModelIdentity(defaults.AUTHOR_MODEL, "ad29147262a0579c", 12, 768), "author")
SMOLLM2 = Profile(ModelIdentity(defaults.CHAT_MODEL, "199132d91f8e35ac", 32, 960), "chat")
PROFILES: dict[Role, Profile] = {profile.role: profile for profile in (GPT2, SMOLLM2)}


def profile_of(model: ModelIdentity | str) -> Profile | None:
    """By fingerprint, so a local copy has it too. A model that is not loaded yet has only its name."""
    return next((profile for profile in PROFILES.values() if model in (profile.identity, profile.identity.name)), None)


def name_to_load(model: ModelIdentity) -> str:
    """For a vector file's model, which may have been a folder on another machine."""
    if not model.name.startswith(LOCAL) or Path(model.name).is_dir():
        return model.name
    profile = profile_of(model)
    if profile is None:
        raise SteeringError(f"The vector was made for the local model {model.short_name}: give its folder as --model.")
    return profile.identity.name
