"""The texts that an audit needs beside a vector."""

from dataclasses import dataclass

from nla.register import ablate, texts_of
from steering import limits
from steering.catalogue.authors import authors
from steering.catalogue.behaviours import Behaviour, gallery
from steering.catalogue.prompts import prompt_list
from steering.errors import SteeringError
from steering.making.compiling import with_negatives
from steering.texts.descriptions import Pair
from steering.vectors.trait import Trait
from steering.vectors.vector import Vector


@dataclass(frozen=True)
class Subject:
    """Any of the texts may be blank."""

    title: str
    pairs: tuple[Pair, ...] = ()
    instruction: str = ""
    opposite_instruction: str = ""
    eliciting: str = ""
    opposing: str = ""
    prompts: tuple[str, ...] = ()
    trait: Trait | None = None
    """What a steered reply should show. By default, the vector's own trait."""

    def __post_init__(self) -> None:
        if len(self.prompts) > limits.VERDICT_PROMPTS:
            raise SteeringError(f"Give at most {limits.VERDICT_PROMPTS} sample prompts.")
        texts = (self.instruction, self.opposite_instruction, self.eliciting, self.opposing, *self.prompts)
        if max(map(len, texts)) > limits.TEXT_CHARACTERS:
            raise SteeringError(f"A field is past the limit of {limits.TEXT_CHARACTERS:,} characters.")


def instruction_for(description: str) -> str:
    return f"Write every reply to fit this description. {ablate(description, 'guess') or description}"


def gallery_subject(b: Behaviour) -> Subject:
    prompts = b.prompts + draft_subject("", (), "", chat=True).prompts[:3]
    return Subject(b.label, b.pairs, b.instruction, b.opposite_instruction, b.eliciting, b.opposing, prompts)


def draft_subject(title: str, pairs: tuple[Pair, ...], instruction: str, chat: bool) -> Subject:
    """Drafts from the first pair."""
    prompts = tuple(prompt_list("chat" if chat else "narrative")[-11::2])
    if not pairs:
        return Subject(title, prompts=prompts)
    labels = (next(iter(texts_of(description, "label")), description) for description in pairs[0])
    toward, away = (f"Write {label[0].lower()}{label[1:].rstrip('.')}." for label in labels)
    eliciting, opposing = map(instruction_for, pairs[0])
    return Subject(title, pairs, instruction.strip() or toward, away, eliciting, opposing, prompts)


def subject_of(vector: Vector, chat: bool) -> Subject:
    """A shipped vector's own texts, or drafts from the descriptions that the vector keeps."""
    for behaviour in gallery().values():
        if behaviour.pairs == vector.trait.descriptions:
            return gallery_subject(behaviour)
    author = authors().get(vector.trait.authors[0]) if len(vector.trait.authors) == 1 else None
    if author:
        return draft_subject(vector.name, ((author.positive, author.negative),), author.instruction, chat)
    return draft_subject(vector.name, tuple(with_negatives(vector.trait.descriptions)), "", chat)
