"""Text to tokens and back, safely from any thread."""

import datetime
import functools
import hashlib
import json
import re
import threading
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any

import numpy as np
from jinja2 import TemplateError

from steering.errors import SteeringError, first_line
from steering.model.prompt import Message, Prompt

TODAY_IN_TEMPLATE = r"""strftime_now\(\s*["'](.*?)["']\s*\)"""
OPEN_REASONING = r"<([\w:]*(?:think|thought|reason)\w*)>\s*\Z"
CLOSED_REASONING = r"<\1>\n\n</\1>\n\n"
# Llama 3's own default.
TEMPLATE_DATE = datetime.date(2024, 7, 26)

_ZERO_WIDTH_SPACE = "\u200b"
_MARK = "\ue000END\ue000"


class Tokenizer:
    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        self._lock = threading.Lock()
        self._pieces: dict[int, str] = {}
        self.is_chat = bool(tokenizer.chat_template)
        markers = [token.content for token in tokenizer.added_tokens_decoder.values() if token.special]
        self._markers = re.compile("|".join(re.escape(marker) for marker in markers if len(marker) > 1) or "$^")

    def encode(self, text: str, *, opening: bool = True) -> list[int]:
        """Plain text. At the opening of a sequence it gets the model's start token, if there is one."""
        return self._ids(self._as_text(text), opening)

    def encode_prompt(self, prompt: Prompt | str) -> list[int]:
        # A chat template writes its own start token.
        return self._ids(self.render(prompt), opening=not self.is_chat)

    def render(self, prompt: Prompt | str) -> str:
        """Chat turns, or the bare text for a base model."""
        prompt = Prompt.of(prompt) if isinstance(prompt, str) else prompt
        if not self.is_chat:
            return self._as_text(self.plain_text(prompt))
        # Some templates open a block of reasoning even when they are told not to.
        opening = re.sub(OPEN_REASONING, CLOSED_REASONING, self._turns(prompt.messages, open_reply=True))
        return opening + self._as_text(prompt.reply_start)

    @functools.cached_property
    def end_of_reply(self) -> list[int]:
        """The token with which the template ends a reply. It need not be the tokenizer's end token."""
        after_reply = ""
        if self.is_chat:
            with suppress(SteeringError):  # A template may take no conversation.
                turns = self._turns([("user", "Hi"), ("assistant", _MARK), ("user", "Hi")], open_reply=True)
                after_reply = turns.partition(_MARK)[2].lstrip()
        first = self._ids(after_reply, opening=False)[:1]
        if first and first[0] in self._tokenizer.added_tokens_decoder:
            return first
        return [] if self._tokenizer.eos_token_id is None else [self._tokenizer.eos_token_id]

    @functools.cached_property
    def digest(self) -> str:
        """Stands for the vocabulary and the template in a cache key, since a model's fingerprint covers neither."""
        vocabulary = sorted(self._tokenizer.get_vocab().items())
        return hashlib.sha256(json.dumps([vocabulary, self._tokenizer.chat_template]).encode()).hexdigest()

    def encode_history(self, prompt: Prompt) -> list[int]:
        """All but the user's last message."""
        if not prompt.has_history:
            return []
        # Qwen3 writes a reply differently when it is the last, so the history is cut from the whole conversation.
        *earlier, (role, text), last = prompt.messages
        marked = [*earlier, (role, text + _MARK)]
        history = self._turns([*marked, last], open_reply=True).partition(_MARK)[0]
        return self._ids(history + self._turns(marked, open_reply=False).partition(_MARK)[2], False)

    def _turns(self, messages: Sequence[Message], open_reply: bool) -> str:
        if messages[0][0] == "system" and len(messages) > 1 and not self._has_system_role:
            (_, system), (role, first), *rest = messages
            messages = [(role, f"{system}\n\n{first}"), *rest]
        turns = [{"role": role, "content": self._as_text(text)} for role, text in messages]
        # A reply that opens with reasoning would spend a ladder's few tokens on it.
        options = {"tokenize": False, "add_generation_prompt": open_reply, "enable_thinking": False}
        try:
            return str(self._tokenizer.apply_chat_template(turns, chat_template=self._dated_template, **options))
        except TemplateError as error:
            raise SteeringError(f"This model's chat template refuses the prompt: {first_line(error)}.") from error

    @functools.cached_property
    def _dated_template(self) -> str:
        """Some templates hold today's date, under which a link's text would change overnight."""
        template = self._tokenizer.get_chat_template()
        return re.sub(TODAY_IN_TEMPLATE, lambda call: repr(TEMPLATE_DATE.strftime(call[1])), template)

    @functools.cached_property
    def _has_system_role(self) -> bool:
        """Some templates refuse a system turn, and some drop it in silence."""
        turns = [{"role": "system", "content": "SYSTEM_TEXT"}, {"role": "user", "content": "Hello"}]
        try:
            return "SYSTEM_TEXT" in self._tokenizer.apply_chat_template(turns, tokenize=False)
        except TemplateError:
            return False

    def plain_text(self, prompt: Prompt) -> str:
        """What the new text follows, with no template, so that any model can read it."""
        # A space belongs to the word after it, so a trailing one makes a token seldom seen in training.
        return (f"{prompt.text.rstrip()}\n\n" if self.is_chat else prompt.text.rstrip(" \t")) + prompt.reply_start

    def split(self, text: str) -> tuple[list[int], list[str]]:
        """Tokens with no start token, and the piece of the text that each one stands for."""
        text = self._as_text(text)
        with self._lock:
            encoded = self._tokenizer(text, add_special_tokens=False, return_offsets_mapping=True, verbose=False)
        # The bytes of one character share its offsets, so the first of them takes the character.
        ends = [0, *(end for _, end in encoded["offset_mapping"][:-1]), len(text)]
        return list(encoded["input_ids"]), [text[start:end] for start, end in pairwise(ends)]

    def decode(self, tokens: Sequence[int], after: Sequence[int] = ()) -> str:
        """The text that these tokens add. SentencePiece drops an opening space unless it sees what came before."""
        before = list(after[-1:])
        with self._lock:  # Given a list, transformers checks each token's type.
            lead, whole = (
                self._tokenizer.decode(np.array(ids, int), skip_special_tokens=True, clean_up_tokenization_spaces=False)
                for ids in (before, [*before, *tokens])
            )
        return str(whole.removeprefix(lead))

    def piece(self, token: int) -> str:
        """One token's text, with the space before it that it has in the middle of a text."""
        if token not in self._pieces:
            self._pieces[token] = self.decode([token], after=self._ids("a", opening=False))
        return self._pieces[token]

    def _ids(self, text: str, opening: bool) -> list[int]:
        with self._lock:
            return list(self._tokenizer.encode(text, add_special_tokens=opening, verbose=False))

    def _as_text(self, text: str) -> str:
        """Keep a typed `<|im_end|>` from acting as the control token, and make line ends uniform."""
        text = text.replace("\r\n", "\n").encode(errors="replace").decode()
        return self._markers.sub(lambda match: match[0][0] + _ZERO_WIDTH_SPACE + match[0][1:], text)
