"""From each of the page's forms to the request that a job takes."""

import re
import textwrap
from collections.abc import Callable
from dataclasses import replace

from steering import limits
from steering.catalogue.logs import SAMPLE_LOG
from steering.errors import SteeringError
from steering.making.authors import check_samples
from steering.making.drafting import check_sentence, label_for
from steering.making.fitting.examples import checked_requests
from steering.making.fitting.training import checked_examples
from steering.service.audit_jobs import AuditRequest, drafted
from steering.service.author_jobs import ExtractRequest, LiveSweep
from steering.service.choice_jobs import ChoiceRequest
from steering.service.compile_jobs import DraftRequest, VerbalizeRequest
from steering.service.detect_jobs import DetectRequest
from steering.service.file_jobs import Upload
from steering.service.recipes import Recipe, descriptions_of
from steering.texts.choices import pair_weights
from steering.texts.descriptions import Pair, checked_pairs
from steering.texts.lists import lines_of, parse_layers, parse_numbers, phrases_of, plain_number
from steering.texts.pairs import Example, read_pairs
from steering.texts.passages import paste_passages, read_passages
from steering.texts.prompts import read_plain_prompts
from steering.texts.replies import read_reply_file
from steering.ui.parsing import Form, count_in, parse, parse_recipe, text_in, uploaded

SUBJECT_TEXTS = ("instruction", "opposite_instruction", "eliciting", "opposing")

_SIDES = ("text under “More like this”", "text under “Less like this”")


def typed_pairs(form: Form) -> list[Pair]:
    """A row that was added and left blank is no mistake."""
    return [pair for pair in parse(list[Pair], form.get("pairs")) if "".join(pair).strip()]


def described_recipe(form: Form, fits_by_default: Callable[[str], bool] = lambda target: False) -> Recipe:
    pairs = typed_pairs(form)
    if not pairs or not pairs[0][0].strip():
        raise SteeringError("“More like this” is empty: say what the replies should be like.")
    pairs = checked_pairs([more for more, _ in pairs], [less for _, less in pairs], _SIDES)
    sentence, compiler = text_in(form, "sentence"), text_in(form, "compiler")
    was_drafted = sentence and pairs[0][0].startswith(label_for(sentence))
    name = " ".join(text_in(form, "name").split()) or _name_for(sentence if was_drafted else pairs[0][0])
    named = {"name": name, "model": text_in(form, "model")}
    if compiler != "fitted" and (compiler or not fits_by_default(named["model"])):
        # The page offers the Reconstructor twice: with its offsets, and as an activation alone.
        quick = {"compiler": None if compiler in ("", "activation") else compiler, "offsets": not compiler}
        return parse_recipe({"kind": "compiled", "pairs": pairs, "instruction": sentence, **named, **quick})
    examples = parse(list[Example], form.get("examples") or [])
    fit = {"pairs": checked_requests(pairs), "examples": checked_examples(examples) if examples else []}
    return parse_recipe({"kind": "fitted", "writes_itself": form.get("writer") == "self", **named, **fit})


def _name_for(request: str) -> str:
    """The request's own words, less those that only introduce it: "Talk like a pirate" is "pirate"."""
    words = re.sub(r"^A reply (in the voice of|that is|written|that lives up to the words) ", "", label_for(request))
    return textwrap.shorten(re.sub(r"^(an?|the) ", "", words), 48, placeholder="") or "compiled"


def draft_request(form: Form) -> DraftRequest:
    check_sentence(text_in(form, "sentence"))
    return DraftRequest(text_in(form, "sentence"), abs(parse(int, form.get("seed"))), text_in(form, "model"))


def verbalize_request(form: Form) -> VerbalizeRequest:
    described = descriptions_of(described_recipe(form)) if "pairs" in form else None
    if described:
        return VerbalizeRequest(described)
    token = count_in(form, "token", "Its token")
    return VerbalizeRequest(parse(str, form.get("text")), -1 if token is None else token)


def choice_request(form: Form) -> ChoiceRequest:
    file = uploaded(form, "file")
    prompts = read_plain_prompts(file, limits.PROMPTS_IN_PAGE) if file else lines_of(text_in(form, "prompts"))
    return ChoiceRequest(parse_recipe(form.get("recipe")), tuple(prompts), bool(form.get("damage")))


def upload_request(form: Form) -> Upload:
    path = uploaded(form, "file")
    if not path:
        raise SteeringError("Choose a file first.")
    return Upload(path, _target(form) or None, count_in(form, "layer", "Its layer"), text_in(form, "row") or None)


def _target(form: Form) -> str:
    """A form offers the authors' model, or whichever chat model the page's picker has."""
    role = text_in(form, "role")
    return text_in(form, "model") or role if role == "chat" else role


def extract_request(form: Form) -> ExtractRequest:
    pasted, name = text_in(form, "text"), " ".join(text_in(form, "name").split())[: limits.NAME_CHARACTERS]
    file, negatives, column = uploaded(form, "file"), uploaded(form, "contrast"), text_in(form, "column") or None
    target, fit = _target(form) or "author", form.get("method") == "fit"
    if pasted and file:
        raise SteeringError("There is both pasted text and a file: clear one of them.")
    if file:
        named = name or file.stem[: limits.NAME_CHARACTERS]
        pairs = read_pairs([file], [negatives] if negatives else [], named, column=column)
        if pairs:
            pair_weights(pairs)
            return ExtractRequest(pairs, target, fit)
    if negatives:
        raise SteeringError("The second file is for pairs: both files need a column of answers or responses.")
    samples = read_passages([file], name or None, column=column) if file else paste_passages(pasted, name or "mine")
    check_samples(samples, None)
    if len(samples) > parse(int, form.get("room")):
        raise SteeringError(f"“My vectors” has no room for {len(samples)} more: remove some there.")
    return ExtractRequest({name: next(iter(samples.values()))} if name and len(samples) == 1 else samples, target, fit)


def sweep_request(form: Form) -> LiveSweep:
    layers, alphas = text_in(form, "layers"), text_in(form, "alphas")
    # A sweep always has its baseline, so a lone "0,2" is no list.
    strengths = parse_numbers([re.sub(r"^(-?0),(\d+)$", r"\1.\2", alphas)], "α")
    grid = {"layers": parse_layers([layers]) if layers else None, "alphas": strengths}
    return parse(LiveSweep, {**form, **grid, "prompts": count_in(form, "prompts", "Prompts")}, {"prompts": "Prompts"})


def audit_request(form: Form) -> AuditRequest:
    draft = drafted(parse_recipe(form.get("recipe")))
    instruction, opposite, eliciting, opposing = (text_in(form, name) for name in SUBJECT_TEXTS)
    subject = replace(
        draft.subject,
        instruction=instruction,
        opposite_instruction=opposite,
        eliciting=eliciting,
        opposing=opposing,
        prompts=tuple(lines_of(text_in(form, "prompts"))),
    )
    others = tuple(parse(list[str], form.get("others") or []))
    return replace(draft, subject=subject, others=others, build_reference=bool(form.get("build_reference")))


def log_request(form: Form) -> DetectRequest:
    """With no file, the sample log."""
    file = uploaded(form, "file")
    replies = read_reply_file(file or SAMPLE_LOG, limits.REPLIES_IN_PAGE, text_in(form, "column"))
    typed = plain_number(text_in(form, "false_alarms").rstrip("% "), "False alarms", is_whole=False)
    percent = parse(float, typed, {"request": "False alarms"})
    if not 0 < percent < 100:
        raise SteeringError("“False alarms” is a percentage, above 0 and below 100.")
    keywords = tuple(phrases_of(text_in(form, "keywords")))
    request = DetectRequest(parse_recipe(form.get("recipe")), tuple(replies), percent / 100, keywords)
    return replace(request, log_name=file.name) if file else request


def corrected_request(form: Form) -> DetectRequest:
    """The replies of a report that is on show, with the visitor's corrections."""
    request = parse(DetectRequest, form)
    if len(request.replies) > limits.REPLIES_IN_PAGE:
        raise SteeringError(f"The page scores up to {limits.REPLIES_IN_PAGE} replies.")
    return request
