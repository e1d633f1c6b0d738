"""Put a vector, or one token's activation, into words."""

from dataclasses import dataclass

from nla.reconstructor import Reconstructor
from nla.verbalizer import Verbalizer
from steering.arguments import checks_arguments
from steering.errors import SteeringError
from steering.making.autoencoders import find_reconstructor, load_verbalizer, plain_errors
from steering.model.activations import Array, text_span
from steering.model.loading import Model
from steering.vectors.vector import Vector, unit


@dataclass(frozen=True)
class Explanation:
    text: str
    subject: str
    """The vector's name, or the token."""
    round_trip: float | None
    """The cosine between the activation and the reconstruction of `text`. None with no Reconstructor for the layer."""


@checks_arguments
def verbalize(
    model: Model,
    subject: Vector | str,
    *,
    token: int = -1,
    tokens: int = 256,
    verbalizer: Verbalizer | None = None,
    reconstructor: Reconstructor | None = None,
) -> Explanation:
    """Describe a vector, or the activation of a text's `token` (0 is the first, and -1 the last)."""
    verbalizer = verbalizer or load_verbalizer(model)
    if isinstance(subject, Vector):
        subject.check_model(model.identity)
        name, activation = subject.name, subject.direction_at(verbalizer.layer)
    else:
        name, activation = _token_activation(model, subject, token, verbalizer.layer)
    with plain_errors():
        text = verbalizer.describe(activation, tokens)
    reconstructor = reconstructor or find_reconstructor(model)
    if reconstructor is None or reconstructor.layer != verbalizer.layer or not text:
        return Explanation(text, name, None)
    return Explanation(text, name, float(unit(reconstructor.reconstruct([text])[0]) @ unit(activation)))


def _token_activation(model: Model, text: str, token: int, layer: int) -> tuple[str, Array]:
    tokens = text_span(model, text).tokens
    if not -len(tokens) <= token < len(tokens):
        raise SteeringError(f"There is no token {token}: the text has tokens 0 to {len(tokens) - 1}.")
    return model.tokenizer.decode([tokens[token]]), model.network.read([tokens], [layer])[layer][0, token].numpy()
