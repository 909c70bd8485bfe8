"""What a model may do besides speak. Forgetting cannot be undone, so only a caller can order it."""

import json
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from memory.basics import Name, Text
from memory.memories import CALLER, NewMemory, Source
from personas import listening, noticing
from personas.bot import HangUp, Piece, Scene
from personas.language_model import ToolCall
from personas.model.prompt import listed

_TURNS_IN_VIEW = 6


class SearchMemories(BaseModel):
    """Look for what the caller has told you before."""

    query: Text


class StoreMemory(BaseModel):
    """Remember a preference, decision, personal detail, project or goal that they have told."""

    content: Text = Field(description="In their own words.")
    key: Name | None = Field(None, description="Such as preference_tea or goal_learning_piano.")
    importance: int = Field(7, ge=1, le=10)


class EndCall(BaseModel):
    """Hang up after this reply. Only once the caller wants to go."""


_TOOLS: dict[str, type[BaseModel]] = {
    "search_memories": SearchMemories,
    "store_memory": StoreMemory,
    "end_call": EndCall,
}


def _described(name: str, shape: type[BaseModel]) -> dict[str, Any]:
    schema = shape.model_json_schema()
    parameters = {"type": "object", "required": schema.get("required", [])} | {
        "properties": {
            field: {"type": "integer" if field == "importance" else "string"}
            | ({"description": its["description"]} if "description" in its else {})
            for field, its in schema["properties"].items()
        }
    }
    function = {"name": name, "description": schema["description"], "parameters": parameters}
    return {"type": "function", "function": function}


TOOLS = [_described(name, shape) for name, shape in _TOOLS.items()]


def as_json(arguments: str) -> str:
    """A server may refuse a history that holds the broken arguments of its own model."""
    try:
        json.loads(arguments)
    except (ValueError, RecursionError):
        return "{}"
    return arguments


async def use(call: ToolCall, scene: Scene) -> tuple[str, Piece | None]:
    """What to tell the model, and what is to happen if the reply is given."""
    if call.name not in _TOOLS:
        return "There is no such tool.", None
    try:
        wanted = _TOOLS[call.name].model_validate_json(call.arguments or "{}")
    except ValidationError:
        return "Those arguments cannot be read.", None
    if isinstance(wanted, SearchMemories):
        return listed(await scene.recall(wanted.query)) or "Nothing was found.", None
    if isinstance(wanted, StoreMemory):
        memory = _memory(wanted, scene)
        return "Saved." if memory else "That cannot be saved. Do not say that it was.", memory
    text = scene.text or ""
    if listening.feeling(text, scene.pack) < 0 or listening.is_question(text, scene.pack):
        return "Not yet: answer them first.", None
    return "The call will end after this reply.", HangUp()


def _memory(wanted: StoreMemory, scene: Scene) -> NewMemory | None:
    """It is the caller's own sentence that is kept, so a model can choose but not invent."""
    for index, turn in reversed(list(enumerate(scene.turns))[-_TURNS_IN_VIEW:]):
        theirs = turn.role == "caller" and not turn.kinds and scene.can_remember
        if theirs and (words := noticing.sentence_behind(wanted.content, turn.text, scene.pack)):
            memory = noticing.chosen(words, scene.now.date(), min(wanted.importance, 9), scene.pack)
            source = Source(by=CALLER, call_id=scene.call_id or None, turn=index)
            return memory.model_copy(update={"key": wanted.key, "source": source})
    return None
