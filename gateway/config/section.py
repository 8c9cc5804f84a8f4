"""A section of the settings file, which refuses keys that it does not know."""

from difflib import get_close_matches
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict, Field, model_validator

MB = 1_000_000


def key(default: object, description: str, example: object = None) -> Any:
    return Field(default, description=description, examples=[example] if example else None)


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, validate_default=True, defer_build=True)
    title: ClassVar[str] = ""  # what stands in brackets in the file

    @model_validator(mode="before")
    @classmethod
    def _only_known_keys(cls, given: Any) -> Any:
        for name in given if isinstance(given, dict) else ():
            if name not in cls.model_fields:
                raise ValueError(f"unknown key {name!r}; did you mean {_suggestion(name, cls)}?")
        return given


def _suggestion(name: str, section: type[Section]) -> str:
    sections = [
        f"[{o.title}]" for o in Section.__subclasses__() if name in o.model_fields and o.title
    ]
    if sections:
        return f"to put it under {' or '.join(sections)}"
    return repr(get_close_matches(name.lower(), section.model_fields, n=1, cutoff=0)[0])
