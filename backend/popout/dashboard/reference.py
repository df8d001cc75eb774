"""The API reference, drawn on the server from the OpenAPI document."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from fastapi import APIRouter, Request, Response
from markupsafe import Markup, escape

from popout.accounts.access import CurrentAccount
from popout.web.dependencies import BaseUrl
from popout.web.templates import render

router = APIRouter()


@router.get("/docs")
def reference_page(_: CurrentAccount, url: BaseUrl, request: Request) -> Response:
    document = request.app.openapi()
    topics = defaultdict(list)
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            topics[operation.get("tags", ["Other"])[0]].append((method.upper(), path, operation))
    return render(
        request,
        "reference/api.html",
        document=document,
        topics=dict(sorted(topics.items())),
        type_of=type_of,
        url=url,
    )


def type_of(schema: Mapping[str, Any]) -> Markup:
    """A JSON schema in a few words, with links to the named schemas in it."""
    match schema:
        case {"$ref": reference}:
            return Markup('<a href="#{0}">{0}</a>').format(reference.rpartition("/")[2])
        case {"anyOf": choices} | {"oneOf": choices}:
            return Markup(" or ").join(map(type_of, choices))
        case {"enum": values}:
            return Markup(" | ").join(Markup("<code>{}</code>").format(each) for each in values)
        case {"const": value}:
            return Markup("<code>{}</code>").format(value)
        case {"items": items}:
            return Markup("list of {}").format(type_of(items))
        case {"contentMediaType": _} | {"format": "binary"}:
            return Markup("file")
    return escape(schema.get("format") or schema.get("type", "any"))
