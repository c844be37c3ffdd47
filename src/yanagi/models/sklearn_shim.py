"""The little of scikit-learn that the command needs: reading, changing and copying a model's settings."""

import copy
import inspect
from collections.abc import Callable
from types import MethodType
from typing import Any, Self


class BaseEstimator:
    """Its settings are the arguments of `__init__`."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        settings: dict[str, Any] = {}
        for name in sorted(inspect.signature(type(self)).parameters):
            value = getattr(self, name)
            if deep and isinstance(value, BaseEstimator):
                settings |= {f"{name}__{inner}": part for inner, part in value.get_params().items()}
            settings[name] = value
        return settings

    def set_params(self, **settings: Any) -> Self:
        for path in sorted(settings):
            name, _, inner = path.partition("__")
            own = self.get_params(deep=False)[name]
            setattr(self, name, own.set_params(**{inner: settings[path]}) if inner else settings[path])
        return self

    def __sklearn_clone__(self) -> Self:
        return type(self)(**clone(self.get_params(deep=False)))

    def __repr__(self) -> str:
        defaults = inspect.signature(type(self)).parameters
        changed = (
            f"{name}={value!r}"
            for name, value in self.get_params(deep=False).items()
            if repr(value) != repr(defaults[name].default)
        )
        return f"{type(self).__name__}({', '.join(changed)})"


class RegressorMixin:
    pass


class ClassifierMixin:
    pass


class NotFittedError(ValueError, AttributeError):
    pass


def clone(value: Any, *, safe: bool = True) -> Any:
    """A copy in which no model is fitted."""
    if hasattr(value, "__sklearn_clone__"):
        return value.__sklearn_clone__()
    if type(value) is dict:
        return {key: clone(item) for key, item in value.items()}
    return type(value)(map(clone, value)) if type(value) in (list, tuple) else copy.deepcopy(value)


def available_if(check: Callable[[Any], bool]) -> Callable[[Callable[..., Any]], property]:
    """Give a method only to the models that pass the check."""

    def decorate(method: Callable[..., Any]) -> property:
        def bound(model: Any) -> MethodType:
            if not check(model):
                raise AttributeError(f"This {type(model).__name__} has no {method.__name__}.")
            return MethodType(method, model)

        return property(bound)

    return decorate
