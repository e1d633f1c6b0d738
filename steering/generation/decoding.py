"""The decoding loop: any prompts, each with its own vector, strength and seed, in one batch."""

import math
import operator
import time
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import Literal

from nla.lazy import torch
from steering import defaults, limits
from steering.errors import SteeringError, TooLong
from steering.generation.written import Written
from steering.limits import check_length
from steering.model.intervention import Intervention
from steering.model.loading import Model
from steering.model.network import Tokens
from steering.model.profiles import profile_of
from steering.model.prompt import Asked, Prompt
from steering.model.sampling import Draw, choose_tokens
from steering.progress import Progress, silent
from steering.settings import Settings
from steering.texts.loop_guard import Conversation, continues_word, is_verbatim, repeat_penalties
from steering.texts.prose import WORD_GOES_ON
from steering.vectors.operations import intervention_of
from steering.vectors.vector import Vector


@dataclass(frozen=True)
class Row:
    """One text to write."""

    prompt: Tokens
    vector: Vector | None = None
    alpha: float = 0.0
    seed: int = 0
    continued: int = 0
    """How many of the prompt's last tokens already belong to the reply."""
    history: int = 0
    """How many of its first tokens are earlier turns."""
    conversation: Conversation = field(default_factory=Conversation, compare=False)
    is_preview: bool = False
    """Whether only the opening of a chat reply is wanted, unless the settings give a number of tokens."""
    penalties: tuple[float, float] = (0, 0)
    """OpenAI's two: what a token that has been written loses once, and what it loses for each time."""


def prompt_for(model: Model, asked: Asked, settings: Settings) -> Prompt:
    """What the model reads when a user asks this."""
    prompt = Prompt.of(asked, settings.system, settings.reply_start)
    return prompt.with_default_system() if settings.system is None and model.tokenizer.is_chat else prompt


def row_for(model: Model, prompt: Prompt | str, seed: int = 0) -> Row:
    """The unsteered row for a prompt that a user gave."""
    if isinstance(prompt, str):
        prompt = prompt_for(model, prompt, Settings())
    for role, text in prompt.messages:
        # A model may well have replied with nothing.
        check_length(text if role != "assistant" else f"{text}.", {"system": "system prompt"}.get(role, "prompt"))
    if len(prompt.messages) > 1 and not model.tokenizer.is_chat:
        lacking = "conversation" if prompt.has_history else "system prompt"
        raise SteeringError(f"{model.identity.short_name} is not a chat model, so it takes no {lacking}.")
    if prompt.reply_start.strip():
        check_length(prompt.reply_start, "text to continue")
    tokens = model.tokenizer.encode_prompt(prompt)
    before_reply = shared_length(tokens, model.tokenizer.encode_prompt(replace(prompt, reply_start="")))
    history = shared_length(tokens, model.tokenizer.encode_history(prompt))
    continued = len(tokens) - before_reply
    return Row(tokens, seed=seed, continued=continued, history=history, conversation=Conversation(prompt.messages))


def shared_length(first: Tokens, second: Tokens) -> int:
    return sum(takewhile(bool, map(operator.eq, first, second)))


def intervention_for(model: Model, row: Row, settings: Settings) -> Intervention:
    vector = row.vector
    if vector is None:
        return Intervention()
    vector.check_model(model.identity)
    start = 0 if settings.steer_history else row.history
    if settings.steers_reply_only(model.tokenizer.is_chat):
        # The prompt's last token predicts the reply's first, so it is steered with the reply.
        start = max(0, len(row.prompt) - row.continued - 1)
    return intervention_of(vector, row.alpha, settings.operation, settings.scale, lambda: model.neutral, start)


def _preview_tokens(model: Model) -> int:
    return defaults.CHAT_PREVIEW_TOKENS if model.tokenizer.is_chat else defaults.TOKENS


def runs_to_its_end(model: Model, row: Row, settings: Settings) -> bool:
    """A base model has no turn to end, so its text is always a preview."""
    return settings.tokens is None and model.tokenizer.is_chat and not row.is_preview


def most_tokens(model: Model, row: Row, settings: Settings) -> int:
    preview = _preview_tokens(model) + defaults.LONGEST_WORD_TOKENS
    if runs_to_its_end(model, row, settings):
        return max(preview, min(limits.NEW_TOKENS, model.context_length - len(row.prompt)))
    return settings.tokens or preview


def check_room(model: Model, row: Row, settings: Settings) -> None:
    new_tokens = most_tokens(model, row, settings)
    if len(row.prompt) + new_tokens > model.context_length:
        what, advice = ("conversation", ", so start a new one") if row.history else ("prompt", "")
        raise TooLong(
            f"The {what} is too long: its {len(row.prompt):,} tokens and {new_tokens:,} new ones "
            f"pass the {model.context_length:,} that {model.identity.short_name} can hold{advice}."
        )


@dataclass(eq=False)
class Writing:
    """A row on its way through a batch."""

    row: Row
    settings: Settings
    tokens: list[int] = field(default_factory=list)
    """Its new tokens so far. An end token is left out."""
    ending: Literal["stop", "length"] | None = None
    """Whether the model ended it or it ran out of tokens. A caller may set it, and the row then leaves."""

    def text(self, model: Model) -> Written:
        text, finished = model.tokenizer.decode(self.tokens, after=self.row.prompt), self.ending == "stop"
        # The last token so far may end inside a character.
        return Written(text if finished else text.rstrip("\ufffd"), finished)


class Batch:
    """Rows that are written together. They may join and leave between steps, and no row's text depends on another."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.live: list[Writing] = []
        self._decoding = model.network.decoding()
        self._joining: deque[tuple[Sequence[Writing], Iterator[None]]] = deque()

    def add(self, writings: Sequence[Writing]) -> None:
        """They are written once their prompts have been read."""
        for writing in writings:
            check_room(self.model, writing.row, writing.settings)
        interventions = [intervention_for(self.model, writing.row, writing.settings) for writing in writings]
        prompts = [writing.row.prompt for writing in writings]
        self._joining.append((writings, self._decoding.join(prompts, interventions)))

    def read(self, seconds: float = math.inf) -> None:
        """Read the waiting prompts by turns, a chunk at a time, until they are done or this time has passed."""
        until = time.perf_counter() + seconds
        while self._joining:
            writings, chunks = self._joining.popleft()
            if all(writing.ending for writing in writings):
                continue
            try:
                next(chunks)
                self._joining.append((writings, chunks))
            except StopIteration:
                self.live = [*self.live, *writings]
            if time.perf_counter() >= until:
                return

    def step(self) -> None:
        """Drop the rows that have ended, and choose one more token for each of the others."""
        going = [place for place, writing in enumerate(self.live) if not writing.ending]
        if len(going) < len(self.live):
            self._decoding.keep(going)
            self.live = [self.live[place] for place in going]
        if self.live:
            for writing, token in zip(self.live, self._next_tokens(), strict=True):
                _add_token(self.model, writing, token)

    @property
    def logits(self) -> "torch.Tensor":
        """Those from which each live row's newest token was chosen."""
        return self._decoding.logits

    def _next_tokens(self) -> list[int]:
        model, is_chat = self.model, self.model.tokenizer.is_chat
        draws = [_draw_for(writing, is_chat) for writing in self.live]
        chosen = self._decoding.step([draw.seen[-1] for draw in draws], draws)
        profile = profile_of(model.identity)
        needs_guard = profile is None or profile.needs_guard
        for place, (writing, draw) in enumerate(zip(self.live, draws, strict=True)):
            if any(writing.row.penalties):
                presence, frequency = writing.row.penalties
                losses = {token: presence + frequency * count for token, count in Counter(writing.tokens).items()}
                draw = draw._replace(penalties=losses)
                (chosen[place],) = choose_tokens(self.logits[place, None], [draw])
            if needs_guard and writing.row.vector and writing.row.alpha and writing.settings.guards_loops(is_chat):
                chosen[place] = self._guarded(place, chosen[place], draw)
        return chosen

    def _guarded(self, place: int, token: int, draw: Draw) -> int:
        """The model's own choice stands, unless it is a repeat in prose. That is drawn again, under the penalties."""
        piece, written = self.model.tokenizer.piece, draw.seen[len(draw.seen) - draw.step :]
        penalties = repeat_penalties(written)
        if token not in penalties:
            return token
        reply = self.model.tokenizer.decode(written)
        if is_verbatim(reply, piece(token), self.live[place].row.conversation):
            return token
        losses = {**draw.penalties, **{key: loss + draw.penalties.get(key, 0) for key, loss in penalties.items()}}
        (other,) = choose_tokens(self.logits[place, None], [draw._replace(penalties=losses)])
        return token if continues_word(reply, piece(other)) else other


def stream_writings(model: Model, rows: Sequence[Row], settings: Settings) -> Iterator[list[Writing]]:
    """The same writings after each step, until every row has ended."""
    batch, writings = Batch(model), [Writing(row, settings) for row in rows]
    batch.add(writings)
    batch.read()
    while not all(writing.ending for writing in writings):
        batch.step()
        yield writings


def _draw_for(writing: Writing, is_chat: bool) -> Draw:
    row, settings = writing.row, writing.settings
    # A continued reply draws the random numbers that come next, as one longer reply would have.
    seen, step = [*row.prompt, *writing.tokens], row.continued + len(writing.tokens)
    return Draw(settings.temperature_for(is_chat), settings.top_p, settings.penalty, seen, row.seed, step)


def _add_token(model: Model, writing: Writing, token: int) -> None:
    """Unless the text ends before it."""
    if token in model.end_tokens:
        writing.ending = "stop"
    elif _is_past_preview(model, writing, token):
        writing.ending = "length"
    else:
        writing.tokens.append(token)
        if len(writing.tokens) == most_tokens(model, writing.row, writing.settings):
            writing.ending = "length"


def _is_past_preview(model: Model, writing: Writing, token: int) -> bool:
    """A preview is cut between words."""
    if writing.settings.tokens or runs_to_its_end(model, writing.row, writing.settings):
        return False
    return len(writing.tokens) >= _preview_tokens(model) and not WORD_GOES_ON.match(model.tokenizer.piece(token))


def write_texts(model: Model, rows: Sequence[Row], settings: Settings, progress: Progress = silent) -> list[Written]:
    most = max((most_tokens(model, row, settings) for row in rows), default=0)
    writings: list[Writing] = []
    for step, writings in enumerate(stream_writings(model, rows, settings), 1):  # noqa: B007
        progress("Writing", step, most)
    return [writing.text(model) for writing in writings]
