"""Tab Chat: each reply is a ladder, and the rung on show is the one that the conversation goes on from."""

from collections.abc import AsyncIterator
from typing import Any

import gradio as gr

from steering.catalogue.behaviours import gallery
from steering.catalogue.prompts import example_prompts
from steering.errors import SteeringError
from steering.service.ladder_jobs import LadderRequest, ladder_job
from steering.ui.backend import INSTANT, RUN, Backend, parse
from steering.ui.components.ladder_form import LadderForm, setting_field
from steering.ui.components.ladder_view import ladder_view
from steering.ui.components.picker import recipe_for, vector_picker
from steering.ui.components.stale_mark import StaleMark
from steering.ui.components.widgets import Values, frame, widget

# What was typed while the message waited its turn is not cleared.
_CLEAR_SENT = "(typed, chat) => (typed === chat.turns.at(-1)?.[0] ? '' : typed)"


def chat_tab(backend: Backend, saved: gr.HTML) -> None:
    opening = f"chat:{'pirate' if 'pirate' in gallery() else next(iter(gallery()))}"
    with gr.Row():
        with gr.Column(scale=1, min_width=300):
            vector = vector_picker(backend.pool, saved, opening, "chat-vector", wanted=lambda r: r.role == "chat")
            form = LadderForm(backend, example_prompts(chat=True), "Send", "chat", chat=True, label="Message")
            steer_history = setting_field("steer_history", elem_id="chat-history")
        with gr.Column(scale=3, min_width=320, elem_classes="steer-view"):
            conversation = widget("chat", None, "chat-conversation")
            view = ladder_view(backend, "chat-ladder", "chat", in_chat=True)
    settings = [field for field in form.fields.values() if field is not form.prompt]
    mark = StaleMark([view], [vector, steer_history, *settings], saved)

    def request(values: Values) -> LadderRequest:
        turns = parse(list[tuple[str, str]], (values[conversation] or {}).get("turns", []))
        # A new seed writes the last reply again.
        message = turns.pop()[0] if form.is_reseeded(values) and turns else values[form.prompt] or ""
        if not message.strip():
            raise SteeringError("The message is empty.")
        history = [said for turn in turns for said in zip(("user", "assistant"), turn, strict=True)]
        recipe = recipe_for(values[vector], values[saved])
        return form.request(values, recipe, prompt=message, history=history, steer_history=values[steer_history])

    async def send(values: Values, visitor: gr.Request) -> AsyncIterator[Any]:
        async for update in backend.follow(visitor, "chat", ladder_job, lambda: request(values)):
            yield frame(update, result=update.result, form=mark.form(values))

    form.on_start(send, {vector, steer_history, conversation, saved}, [view], **RUN)
    conversation.clear(None, [form.prompt, conversation], form.prompt, js=_CLEAR_SENT)
    conversation.stop(backend.stopper("chat"), **INSTANT)
