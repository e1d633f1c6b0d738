"""Chat templates that depend on more than their messages."""

import pytest

import steering
from steering.making.fitting.targets import example_span
from steering.model.prompt import Prompt
from steering.model.tokenizer import Tokenizer
from tests.support import tiny_module, tiny_tokenizer

# As in Qwen3's, a reply after the last question gets a block for its reasoning.
TEMPLATE = (
    "Today is {{ strftime_now('%d %b %Y') }}.\n{% for turn in messages %}<|im_start|>{{ turn.role }}\n"
    "{% if turn.role == 'assistant' and loop.last %}<think></think>{% endif %}{{ turn.content }}<|im_end|>\n"
    "{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


def test_the_date_is_fixed_and_the_history_ends_where_the_last_question_begins():
    stock = tiny_tokenizer()
    stock.chat_template = TEMPLATE
    tokenizer, prompt = Tokenizer(stock), Prompt((("user", "Hi"), ("assistant", "Hello there."), ("user", "And?")))
    assert tokenizer.render(prompt).startswith("Today is 26 Jul 2024.")
    history, whole = tokenizer.encode_history(prompt), tokenizer.encode_prompt(prompt)
    assert (whole[: len(history)], stock.decode(whole[len(history) :])[:21]) == (history, "<|im_start|>user\nAnd?")


def test_a_reply_ends_with_the_templates_token_and_not_the_tokenizers(tmp_path):
    stock = tiny_tokenizer()
    stock.eos_token, end_of_turn = "<|endoftext|>", stock.convert_tokens_to_ids("<|im_end|>")
    stock.save_pretrained(tmp_path)
    tiny_module("llama", eos_token_id=stock.eos_token_id).save_pretrained(tmp_path)
    model = steering.load_model(tmp_path)
    assert example_span(model, ("Who?", "Me."), 32).tokens[-1] == end_of_turn != stock.eos_token_id
    assert end_of_turn in model.end_tokens


def test_a_template_of_plain_text_ends_a_reply_with_the_tokenizers_token():
    stock = tiny_tokenizer()
    stock.chat_template = "{% for turn in messages %}{{ turn.role }}: {{ turn.content }}\n\n{% endfor %}assistant:"
    assert Tokenizer(stock).end_of_reply == [stock.eos_token_id]


@pytest.mark.parametrize(
    ("opening", "closed"),
    [
        ("<think>\n", "<think>\n\n</think>\n\n"),
        ("<reasoning>", "<reasoning>\n\n</reasoning>\n\n"),
        ("<think>\n\n</think>\n", "<think>\n\n</think>\n"),
        ("<assistant>", "<assistant>"),
    ],
)
def test_a_block_of_reasoning_that_a_template_opens_is_closed(opening, closed):
    stock = tiny_tokenizer()
    stock.chat_template = (
        "{% for turn in messages %}{{ turn.content }}<|im_end|>{% endfor %}{{ " + repr(opening) + " }}"
    )
    assert Tokenizer(stock).render(Prompt.of("Hi", reply_start="So")) == f"Hi<|im_end|>{closed}So"
