"""Turns what a user sent into one of our shapes, or into an error that names the field."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import PydanticSerializationError, to_json

from memory.errors import BadInput

Shape = TypeVar("Shape", bound=BaseModel)

_MOST_PROBLEMS = 5


def from_json(shape: type[Shape], text: bytes) -> Shape:
    try:
        return shape.model_validate_json(text)
    except ValidationError as error:
        raise bad_input(error) from None


def from_fields(shape: type[Shape], fields: Mapping[str, Any]) -> Shape:
    """By way of JSON, so that Python is held to the same rules as HTTP."""
    parts = []
    for name, value in fields.items():
        try:
            parts.append(to_json(name) + b":" + to_json(value))
        except PydanticSerializationError as error:
            raise BadInput(f"{name}: it cannot be stored as JSON ({error})") from None
    return from_json(shape, b"{" + b",".join(parts) + b"}")


def given(**fields: Any) -> dict[str, Any]:
    """Optional arguments, without those that were left out."""
    return {name: value for name, value in fields.items() if value is not None}


def bad_input(error: ValidationError) -> BadInput:
    problems = error.errors(include_url=False)[:_MOST_PROBLEMS]
    described = [
        f"{'.'.join(map(str, problem['loc'])) or 'body'}: {_reason(problem)}"
        for problem in problems
    ]
    code = "bad_json" if problems[0]["type"] == "json_invalid" else None
    return BadInput("; ".join(described), code=code)


def _reason(problem: Any) -> str:
    if problem["type"] == "extra_forbidden":
        return "there is no such field"
    if problem["type"] == "union_tag_not_found":
        return "it has no type"
    if problem["type"] == "union_tag_invalid":
        return f"its type must be one of {problem['ctx']['expected_tags']}"
    return str(problem["msg"]).removeprefix("Value error, ")
