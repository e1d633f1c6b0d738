"""Describe the public surface as plain data, and say where one description breaks another."""

import dataclasses
import inspect

import typer

import steering
from steering.cli import app


def python_surface():
    surface = {}
    for name in steering.__all__:
        thing = getattr(steering, name)
        surface[name] = [] if isinstance(thing, type) and issubclass(thing, Exception) else _parameters(thing)
        for member, value in vars(thing).items() if isinstance(thing, type) else ():
            if inspect.isfunction(value) and (not member.startswith("_") or member in _OPERATORS):
                surface[f"{name}.{member}"] = _parameters(value)
            elif not member.startswith("_") and member not in _fields(thing):
                surface[f"{name}.{member}"] = []
    return surface


def command_surface(command=None, name="steering"):
    command = command or typer.main.get_command(app)
    surface = {
        name: [
            [flag, "POSITIONAL" if p.param_type_name == "argument" else "KEYWORD_ONLY", _default(p)]
            for p in command.params
            for flag in p.opts
        ]
    }
    for word, subcommand in getattr(command, "commands", {}).items():
        surface |= command_surface(subcommand, f"{name} {word}")
    return surface


def route_surface(client):
    return {
        route: [
            [p["parameter_name"], "POSITIONAL", repr(p["parameter_default"]) if p["parameter_has_default"] else None]
            for p in described["parameters"]
        ]
        for route, described in client.view_api(return_format="dict")["named_endpoints"].items()
    }


def breaks(released, today):
    """Every way in which a call that worked against `released` could fail or change. Additions are no break."""
    found = [f"{name} is gone" for name in released if name not in today]
    for name in released.keys() & today.keys():
        old, new = ({p[0]: p[1:] for p in side[name]} for side in (released, today))
        old_order, new_order = ([p for p, (kind, _) in side.items() if "POSITIONAL" in kind] for side in (old, new))
        if new_order[: len(old_order)] != old_order:
            found.append(f"{name} takes {new_order} in place of {old_order}")
        for parameter, (_, default) in old.items():
            if parameter not in new:
                found.append(f"{name} has lost {parameter}")
            elif default not in (None, new[parameter][1]):
                found.append(f"{name} has another default for {parameter}")
        found += [f"{name} now needs {p}" for p, (_, default) in new.items() if p not in old and default is None]
    return found


_OPERATORS = ("__add__", "__sub__", "__mul__", "__rmul__", "__neg__")


def _fields(kind):
    return [field.name for field in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []


def _parameters(function):
    return [
        [p.name, p.kind.name, None if p.default is p.empty else getattr(p.default, "__name__", repr(p.default))]
        for p in inspect.signature(function).parameters.values()
    ]


def _default(parameter):
    if parameter.required:
        return None
    return getattr(parameter.default, "name", repr(parameter.default))  # A folder's path differs by machine.
