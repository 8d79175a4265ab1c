"""Reads a handler once, when it is registered: where it is called, and what type its data has."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias, TypeVar, get_args, get_origin, get_type_hints

from detent._data import data_decoder
from detent._run import Run

T = TypeVar("T")

Handler: TypeAlias = Callable[[Run[Any]], object]
"""Any callable that takes a run. If it returns an awaitable, that is awaited; any other value is ignored."""


@dataclass(frozen=True)
class PreparedHandler:
    function: Handler
    is_async: bool
    """Calling it only makes a coroutine, so it needs no thread."""
    decode: Callable[[Mapping[str, str]], Any]

    def __call__(self, run: Run[Any]) -> object:
        return self.function(run)


def typed(data_type: type[T], handler: Callable[[Run[T]], object]) -> Handler:
    """Gives a type to the data of a handler that has no annotation, such as a lambda."""
    return prepare_handler("typed", handler, data_type)


def prepare_handler(name: str, handler: Handler, data_type: object = None) -> PreparedHandler:
    if isinstance(handler, PreparedHandler) and data_type is None:
        return handler
    if not callable(handler):
        raise TypeError(f'handler "{name}" is not callable')
    function = _function_of(handler)
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise TypeError(f'handler "{name}" has a `yield`, so calling it would run none of its code')
    try:
        # A decorator may supply further arguments, so this asks the outermost function.
        inspect.signature(handler, follow_wrapped=False).bind("run")
        parameters = list(inspect.signature(handler).parameters.values())
    except TypeError as error:
        raise TypeError(f'handler "{name}" must take the run as its only required argument: {error}') from None
    except ValueError:  # Some built-in functions have no signature.
        parameters = []
    for parameter in parameters:
        data_type = data_type or _data_type_of(name, parameter.annotation, inspect.unwrap(function))
    decode = dict if data_type in (None, Any, object) else data_decoder(data_type)
    return PreparedHandler(handler, inspect.iscoroutinefunction(function), decode)


def _function_of(handler: Any) -> Any:
    """The function behind a partial or a callable object."""
    while isinstance(handler, partial | PreparedHandler):
        handler = handler.func if isinstance(handler, partial) else handler.function
    is_function = inspect.isroutine(handler) or inspect.iscoroutinefunction(handler)
    return handler if is_function else type(handler).__call__


def _data_type_of(name: str, annotation: object, function: object) -> object:
    # Each annotation is evaluated alone, since the others may name what is imported for type checkers alone.
    holder = type("Holder", (), {"__annotations__": {"run": annotation}})
    try:
        hint = get_type_hints(holder, getattr(function, "__globals__", {}))["run"]
    except (NameError, AttributeError, SyntaxError, TypeError) as error:
        if "Run[" not in str(annotation):
            return None
        advice = "import it at the top of the module, or use detent.typed"
        raise TypeError(f'the data type of handler "{name}" cannot be read ({error}): {advice}') from None
    return get_args(hint)[0] if get_origin(hint) is Run else None
