"""From a request to the rows that answer it."""

from dataclasses import replace

from steering.errors import SteeringError, TooLong
from steering.generation.decoding import Row, Writing, prompt_for, row_for
from steering.generation.many import steered
from steering.model.loading import Model
from steering.server.errors import Refusal
from steering.server.replying import Replying
from steering.server.schema import ChatRequest, TextRequest
from steering.server.vectors import Served
from steering.settings import Settings
from steering.texts.loop_guard import Conversation


def choices_for(served: Served, request: ChatRequest | TextRequest) -> list[Replying]:
    model, (vector, alpha), stops = served.model, served.named(request.model), request.stops
    penalties = request.presence_penalty, request.frequency_penalty
    choices = []
    try:
        for row in [_chat_row(model, request)] if isinstance(request, ChatRequest) else _text_rows(model, request):
            echo = model.tokenizer.decode(row.prompt) if isinstance(request, TextRequest) and request.echo else ""
            for choice in range(request.n):
                settings = request.settings(choice, room=model.context_length - len(row.prompt))
                own = steered(model, replace(row, seed=settings.seed, penalties=penalties), vector, alpha, settings)
                choices.append(Replying(Writing(own, settings), stops, echo))
    except Refusal:
        raise
    except SteeringError as error:
        code = "context_length_exceeded" if isinstance(error, TooLong) else None
        raise Refusal(400, str(error), code=code) from None
    return choices


def _chat_row(model: Model, request: ChatRequest) -> Row:
    if not model.tokenizer.is_chat:
        raise SteeringError(f"{model.identity.short_name} is not a chat model: POST to /v1/completions.")
    turns, reply_start = request.conversation
    return row_for(model, prompt_for(model, turns, Settings(reply_start=reply_start)))


def _text_rows(model: Model, request: TextRequest) -> list[Row]:
    """No chat template is applied."""
    rows = []
    for prompt in request.prompts:
        # A space belongs to the word after it.
        tokens = model.tokenizer.encode(prompt.rstrip(" \t")) if isinstance(prompt, str) else prompt
        if not tokens:
            raise SteeringError("The prompt is empty.")
        if not all(0 <= token < model.config["vocab_size"] for token in tokens):
            raise SteeringError(f"The prompt holds a token that {model.identity.short_name} does not have.")
        rows.append(Row(tokens, conversation=Conversation((("user", model.tokenizer.decode(tokens)),))))
    return rows
