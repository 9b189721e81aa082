"""Walks a Redfish service, and judges it by DMTF's JSON schemas."""

from __future__ import annotations

import functools
import json
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

ROOT = "/redfish/v1"
#: The folder json-schema of DMTF's bundle DSP8010, release 2025.4 or later.
SCHEMAS = os.environ.get("REDFISH_SCHEMAS")

Resource = dict[str, Any]


def links_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        for key, member in value.items():
            yield from [member] if key == "@odata.id" else links_in(member)
    elif isinstance(value, list):
        for member in value:
            yield from links_in(member)


def last_segments(links: list[Resource]) -> list[str]:
    return [link["@odata.id"].rpartition("/")[2] for link in links]


def whole(get: Callable[[str], Resource], uri: str) -> Resource:
    """A resource, with all the pages of its members."""
    resource = get(uri)
    while following := resource.pop("Members@odata.nextLink", None):
        page = get(following)
        resource = {**page, "Members": resource["Members"] + page["Members"]}
    return resource


def walk(get: Callable[[str], Resource]) -> dict[str, Resource]:
    """Everything that links lead to, by URI."""
    found: dict[str, Resource] = {}
    waiting = [ROOT]
    while waiting:
        uri = waiting.pop()
        if uri in found:
            continue
        resource = found[uri] = whole(get, uri)
        assert resource["@odata.id"] == uri
        if "Members" in resource:
            assert resource["Members@odata.count"] == len(resource["Members"]), uri
        elif uri != ROOT:
            assert resource["Id"] == uri.rpartition("/")[2]
        waiting += links_in(resource)
    for uri in found:
        parent = found.get(uri.rpartition("/")[0])
        assert uri == ROOT or uri in links_in(parent), f"{uri} is not linked from its parent"
    return found


@functools.cache
def schema_at(url: str) -> Resource:
    schema: Resource = json.loads((Path(SCHEMAS or "") / url.rpartition("/")[2]).read_text())
    return schema


@functools.cache
def judge_of(odata_type: str) -> tuple[Any, re.Pattern[str]]:
    """A validator, and the URIs at which the standard allows such a resource."""
    import jsonschema

    namespace, _, name = odata_type[1:].rpartition(".")
    url = f"http://redfish.dmtf.org/schemas/v1/{namespace}.json"
    resolver = jsonschema.RefResolver(url, schema_at(url), handlers={"http": schema_at})
    definition = schema_at(url)["definitions"][name]
    # A collection's schema also accepts a bare link.
    definition = definition["anyOf"][-1] if "anyOf" in definition else definition
    uris = schema_at(f"{name}.json")["definitions"][name]["uris"]
    pattern = "|".join(re.sub(r"\{\w+\}", "[A-Za-z0-9_.-]+", uri) for uri in uris)
    return jsonschema.Draft7Validator(definition, resolver=resolver), re.compile(pattern)


def faults_of(resources: dict[str, Resource]) -> list[str]:
    faults = []
    for uri, resource in resources.items():
        validator, allowed = judge_of(resource["@odata.type"])
        faults += [f"{uri}: {error.message}" for error in validator.iter_errors(resource)]
        if not allowed.fullmatch(uri):
            faults.append(f"{uri}: no place for {resource['@odata.type']}")
    return faults
