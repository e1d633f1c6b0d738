"""What is known of the models that we support by name, and what ships for each."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from steering import defaults
from steering.defaults import Role
from steering.errors import SteeringError
from steering.model.identity import LOCAL, ModelIdentity, known_models
from steering.paths import results_folder


@dataclass(frozen=True)
class Profile:
    name: str
    role: Role
    merit: str = ""
    """Why one would choose it, as the page's picker says."""
    waits_on_a_cpu: str = ""
    """Rounded up from the manual's page on performance."""
    writer: str | None = None
    """A larger model to write its example replies. With none, it follows a request well enough to teach itself."""
    larger: str | None = None
    """The model to point to, for a request that is beyond this one."""
    ships_reconstructor: bool = False
    """With the gallery's strengths, the audit and the scored log that go with it."""
    ships_study: bool = False
    """The author write-up's sweeps, and every variant of its vectors."""
    needs_guard: bool = True
    """Whether the guard against loops earns it three points of whole replies."""

    @property
    def folder(self) -> Path:
        return results_folder(self.name)

    @property
    def identity(self) -> ModelIdentity:
        return ModelIdentity(self.name, *(self._noted[field] for field in ("fingerprint", "depth", "width")))

    @property
    def weight_bytes(self) -> int:
        return int(self._noted["weight_bytes"])

    @property
    def _noted(self) -> Any:
        if self.name not in known_models():
            raise SteeringError(f"{self.name} has a profile, and is not built: run `steering build model {self.name}`.")
        return known_models()[self.name]


PROFILES = (
    Profile(defaults.AUTHOR_MODEL, "author", writer=defaults.WRITER_MODEL, ships_study=True),
    Profile(
        defaults.CHAT_MODEL,
        "chat",
        merit="Quick, but often wrong.",
        waits_on_a_cpu="On two cores, a ladder takes about 3 s and a new vector 1 s,",
        writer=defaults.WRITER_MODEL,
        larger=defaults.LARGE_CHAT_MODEL,
        ships_reconstructor=True,
    ),
    Profile(
        defaults.LARGE_CHAT_MODEL,
        "chat",
        merit="Better replies.",
        waits_on_a_cpu="On two cores, a ladder takes about 20 s and a new vector a minute,",
        needs_guard=False,
    ),
)
DEFAULT_PROFILES: dict[Role, Profile] = {p.role: p for p in PROFILES if p.name == defaults.MODELS[p.role]}


def profile_of(model: ModelIdentity | str) -> Profile | None:
    """By fingerprint, so a local copy has it too. A model that is not loaded yet has only its name."""
    return next((profile for profile in PROFILES if model in (profile.identity, profile.name)), None)


def chat_models_on_offer(named: str | None) -> list[str]:
    """In the page, with the default first."""
    return [named] if named else [profile.name for profile in PROFILES if profile.role == "chat"]


def ships_reconstructor(model: ModelIdentity) -> bool:
    profile = profile_of(model)
    return profile is not None and profile.ships_reconstructor


def name_to_load(model: ModelIdentity) -> str:
    """For a vector file's model, which may have been a folder on another machine."""
    if not model.name.startswith(LOCAL) or Path(model.name).is_dir():
        return model.name
    profile = profile_of(model)
    if profile is None:
        raise SteeringError(f"The vector was made for the local model {model.short_name}: give its folder as --model.")
    return profile.name
