"""Texts that are already in a chat template, read back as messages."""

import re
from typing import NamedTuple

from steering.errors import SteeringError


class Template(NamedTuple):
    name: str
    marker: str
    """It is in every text that has this template."""
    opens_turn: str
    """A pattern, whose one group is the speaker."""


_TEMPLATES = (
    Template("ChatML", "<|im_start|>", r"<\|im_start\|>(system|user|assistant)\b"),
    Template("Llama 3", "<|start_header_id|>", r"<\|start_header_id\|>(\w+)<\|end_header_id\|>"),
    Template("Gemma", "<start_of_turn>", r"<start_of_turn>(user|model)\b"),
    Template("Granite", "<|start_of_role|>", r"<\|start_of_role\|>(\w+)<\|end_of_role\|>"),
    Template("Phi and Zephyr", "<|assistant|>", r"<\|(system|user|assistant)\|>"),
    Template("Llama 2 and Mistral", "[/INST]", r"\[(/?INST)\]"),
)
_SPEAKERS = {"INST": "user", "/INST": "assistant"}
_STARTS = re.compile(r"\s*(<s>|<bos>|<\|begin_of_text\|>)?\s*")
_ENDS = re.compile(r"<\|(im_end|eot_id|end|end_of_text|endoftext)\|>|<end_of_turn>|<eos>|</s>\s*(<s>)?")
# A template that turns reasoning off writes an empty block of it.
_NO_REASONING = re.compile(r"\A\s*<think>\s*</think>")


def template_of(text: str) -> Template | None:
    """A text that only mentions a marker does not open with a turn."""
    for template in _TEMPLATES:
        if template.marker in text and re.match(_STARTS.pattern + template.opens_turn, text):
            return template
    return None


def templated_turns(text: str) -> list[tuple[str, str]] | None:
    """Each speaker, and what they say. None for any other text."""
    template = template_of(text)
    if template is None:
        return None
    _, *parts = re.split(template.opens_turn, text)
    said = (_NO_REASONING.sub("", _ENDS.sub("", part)) for part in parts[1::2])
    return [(_SPEAKERS.get(speaker, speaker), words) for speaker, words in zip(parts[::2], said, strict=True)]


def without_ending(reply: str) -> str:
    """A reply to a templated prompt ends as the template's turns do."""
    return re.sub(rf"({_ENDS.pattern})\Z", "", reply.rstrip())


def check_template(template: Template | None, rendered: str, model: str) -> None:
    """`rendered` is any prompt, as the model reads it."""
    if template and template.marker not in rendered:
        raise SteeringError(
            f"The texts are in the chat template of another model ({template.name}), which {model} does not use: "
            "give them as plain prompts and replies, or as messages."
        )
