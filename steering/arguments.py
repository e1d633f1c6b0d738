"""A public function's arguments are checked against its annotations at the door, so that a wrong one is named."""

import functools
import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any, ParamSpec, TypeVar, get_type_hints

from pydantic import ConfigDict, ValidationError, validate_call
from pydantic_core import ErrorDetails, core_schema

from steering.errors import SteeringError

Parameters = ParamSpec("Parameters")
Returned = TypeVar("Returned")

# By pydantic's name for the fault, or by the class that it wanted.
_WANTED = {
    "float_type": "a number",
    "int_type": "a whole number",
    "string_type": "a text",
    "bool_type": "True or False",
    "callable_type": "a function",
    "dict_type": "a dict",
    "sequence_str": "a list",
    "Sequence": "a list",
    "Mapping": "a dict",
    "PathLike": "a path",
    "Model": "a Model, from steering.load_model(name)",
    "Vector": "a Vector, as from steering.load_vector(name)",
}


class WrongArgument(SteeringError, TypeError):
    """An argument is of the wrong kind."""


class Opaque:
    """An argument of this class is checked for its class alone."""

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: Any) -> core_schema.CoreSchema:
        return core_schema.is_instance_schema(cls)


def as_builtin(value: Any) -> Any:
    """What NumPy, pandas or torch holds, as Python's own lists, texts and numbers. A table becomes a dict a row."""
    if hasattr(value, "columns") and hasattr(value, "to_dict"):
        return value.to_dict("records")
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping):
        return {key: as_builtin(item) for key, item in value.items()}
    if type(value) is tuple:
        return tuple(map(as_builtin, value))
    if isinstance(value, Iterable) and not isinstance(value, str | bytes | tuple):
        return list(map(as_builtin, value))
    return value


def checks_arguments(function: Callable[Parameters, Returned]) -> Callable[Parameters, Returned]:
    signature = inspect.signature(function)
    # Some versions of pydantic take no keyword called `self`.
    names = [name for name in signature.parameters if name != "self"]

    @functools.cache
    def validator() -> Callable[..., None]:
        """Made on first use, which keeps imports quick. The function itself gets the values that it was given."""

        def accepts(**_: Any) -> None: ...

        hints = get_type_hints(function)
        accepts.__annotations__ = {name: hints.get(name, Any) for name in names}
        keyword = functools.partial(inspect.Parameter, kind=inspect.Parameter.KEYWORD_ONLY, default=None)
        named = [keyword(name, annotation=hint) for name, hint in accepts.__annotations__.items()]
        accepts.__signature__ = inspect.Signature(named)  # type: ignore[attr-defined]
        return validate_call(config=ConfigDict(strict=True, arbitrary_types_allowed=True))(accepts)

    @functools.wraps(function)
    def checked(*arguments: Parameters.args, **options: Parameters.kwargs) -> Returned:
        try:
            call = signature.bind(*arguments, **options)
        except TypeError as error:
            called = function.__qualname__.removesuffix(".__init__")
            raise WrongArgument(f"{called} takes {', '.join(names)}: {error}.") from None
        call.arguments = type(call.arguments)((name, as_builtin(given)) for name, given in call.arguments.items())
        try:
            validator()(**{name: given for name, given in call.arguments.items() if name in names})
        except ValidationError as error:
            raise WrongArgument(_in_a_sentence(error.errors())) from None
        return function(*call.args, **call.kwargs)

    return checked


def _in_a_sentence(faults: list[ErrorDetails]) -> str:
    """An argument that may be of several kinds has a fault for each. One in an item says the most."""
    own = [fault for fault in faults if fault["loc"][0] == faults[0]["loc"][0]]
    in_items = [fault for fault in own if any(isinstance(step, int) for step in fault["loc"])]
    first = (in_items or own)[0]
    kinds = dict.fromkeys(_wanted(fault) for fault in in_items or own if fault["input"] is first["input"])
    subject = f"Each item of `{first['loc'][0]}`" if in_items else f"`{first['loc'][0]}`"
    return f"{subject} must be {' or '.join(kinds)}, not {type(first['input']).__name__} {first['input']!r:.40}."


def _wanted(fault: ErrorDetails) -> str:
    context = fault.get("ctx", {})
    kind = str(context.get("class") or context.get("class_name") or fault["type"])
    return str(context.get("expected") or _WANTED.get(kind, f"a {kind}"))
