"""Default settings, importable without torch so that `--help` is quick."""

from typing import Literal

Scale = Literal["typical", "token", "absolute"]
Operation = Literal["add", "ablate", "clamp"]
Precision = Literal["auto", "16-bit", "float32"]
Compiler = Literal["fitted", "reconstructor", "direct"]
Against = Literal["all", "neutral", "paired"]
ExportFormat = Literal["npz", "gguf", "safetensors", "snippet"]
Role = Literal["author", "chat"]

AUTHOR_MODEL = "openai-community/gpt2"
CHAT_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
# The default chat model learns fewer requests from the larger model's examples than from this one's.
WRITER_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
LARGE_CHAT_MODEL = "HuggingFaceTB/SmolLM3-3B"
RATER_MODEL = LARGE_CHAT_MODEL
MODELS: dict[Role, str] = {"author": AUTHOR_MODEL, "chat": CHAT_MODEL}

SYSTEM_PROMPT = "You are a helpful assistant."
VECTOR = "shakespeare"
PROMPT = "The nurse opened the door and"

RUNGS = 12
TOKENS = 48
# A rung of a chat model's ladder is the opening of a reply.
CHAT_PREVIEW_TOKENS = 60
# A preview may take this many more, to finish its last word.
LONGEST_WORD_TOKENS = 4
SWEEP_TOKENS = 24
SWEEP_ALPHAS = (0.2, 0.35, 0.5)
EVALUATED_PAIRS = 50
FALSE_ALARMS = 0.05
ALPHA = 0.4
# Our Reconstructor's activations lie where replies vary most, so they act, and break the text, at a low α.
HEAD_ALPHA = 0.24
TEMPERATURE = 0.7
# A small model gets more facts right when it is cooler, and the guard keeps it from the loops that this would bring.
GUARDED_TEMPERATURE = 0.3
TOP_P = 0.9
# The penalty multiplies logits, and GPT-2's lie near -100, so the usual 1.1 would ban every repeated word.
REPETITION_PENALTY = 1.02

LAYER_NUMBERING = "Blocks count from 0. persona_vectors counts from 1, so its layer 20 is 19 here."
