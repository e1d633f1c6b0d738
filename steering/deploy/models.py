"""What the Hub says of the models that a Space will run."""

from dataclasses import dataclass
from fnmatch import fnmatch

import huggingface_hub
from huggingface_hub.errors import RepositoryNotFoundError

from nla.releases import release_for
from steering import defaults
from steering.deploy.staging import Space
from steering.errors import SteeringError, first_line
from steering.model.download import UNWANTED, WANTED
from steering.model.encoder import ENCODER
from steering.model.profiles import profile_of


class HubUnreachable(SteeringError):
    """Nothing is known of the models."""


@dataclass(frozen=True)
class Models:
    preloaded: list[str]
    """Lines of `preload_from_hub`: each public model, with the files that we read."""
    needing_a_token: list[str]


def checked_models(space: Space) -> Models:
    models = Models([], [])
    for name in _loaded_by(space):
        try:
            info = huggingface_hub.HfApi().model_info(name)
        except RepositoryNotFoundError as error:
            raise SteeringError(f"There is no model {name} on the Hub, or your token may not see it.") from error
        except Exception as error:  # The Hub's client raises OSError and its HTTP library's own errors.
            raise HubUnreachable(f"Could not ask the Hub about {name}: {first_line(error)}.") from error
        names = (file.rfilename for file in info.siblings or [])
        files = [file for file in names if _matches(file, WANTED) and not _matches(file, UNWANTED)]
        if not any(file.endswith(".safetensors") for file in files):
            raise SteeringError(f"{name} has no .safetensors weights, and pickles are not read.")
        if info.gated or info.private:
            models.needing_a_token.append(name)
        else:
            models.preloaded.append(f"{name} {','.join(files)}")
    return models


def _loaded_by(space: Space) -> list[str]:
    # GPT-2 scores coherence, whatever the authors' model is.
    names = [*space.chat_models, space.author_model, defaults.AUTHOR_MODEL, ENCODER]
    for model in space.chat_models:
        profile, release = profile_of(model), release_for(model)
        names += [profile.writer] if profile and profile.writer else []
        names += [release.reconstructor, release.verbalizer] if release else []
    return list(dict.fromkeys(names))


def _matches(file: str, patterns: list[str]) -> bool:
    return any(fnmatch(file, pattern) for pattern in patterns)
