"""Generates the JSON Schema of scenario files, for editors."""

from typing import Any

from ..generators import GENERATORS
from .schema import ScenarioFile

Json = dict[str, Any]

_REFERENCE = {"type": "string", "pattern": r"^\$"}
_OF_EACH_CASE = ("Model", "Input", "Output", "Check")  # the tables that may hold references


def _as_written(node: Json, takes_references: bool) -> Json:
    """Widen a key's schema to what a file may also hold: "$axis", and one value in place of a list."""
    notes = {key: node.pop(key) for key in ("description", "default", "title") if key in node}
    forms = []
    for form in node.get("anyOf", [node]):
        for key in ("items", "additionalProperties"):
            if isinstance(form.get(key), dict):
                form[key] = _as_written(form[key], takes_references)
        if form.get("type") != "null":  # TOML has none
            forms += [form, form["items"]] if "items" in form else [form]
    kept: Json = {key: value for key, value in notes.items() if key != "title" and value is not None}
    return {**kept, "anyOf": [*forms, _REFERENCE] if takes_references else forms}


def schema() -> Json:
    """Return the JSON Schema of a scenario file."""
    whole = ScenarioFile.model_json_schema()
    model = whole["$defs"]["Model"]
    model["additionalProperties"] = False
    whole["oneOf"] = [{"required": whole.pop("required")}, {"required": ["layers"]}]
    for generator in GENERATORS.values():
        model["properties"] = generator.model_json_schema()["properties"] | model["properties"]
    for table in (whole, *whole["$defs"].values()):
        table["properties"] = {
            key: _as_written(node, takes_references=table["title"] in _OF_EACH_CASE or key == "rotate")
            for key, node in table["properties"].items()
        }
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **whole}
