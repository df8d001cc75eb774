"""Responses that are files."""

import re
from typing import Any

from fastapi import Response


def attachment(filename: str) -> dict[str, str]:
    """The header that saves a response under a name, which may come from a user's text."""
    safe = re.sub(r"[^A-Za-z0-9._-]+", "-", filename).strip("-.")[-120:]
    return {"Content-Disposition": f'attachment; filename="{safe}"'}


def download(content: bytes | str, filename: str, media_type: str) -> Response:
    return Response(content, media_type=media_type, headers=attachment(filename))


def file_response(*media_types: str) -> dict[str, Any]:
    """A route's arguments that declare its response, in the OpenAPI document, to be a file."""
    content: dict[str, Any] = {media_type: {} for media_type in media_types}
    return {"response_class": Response, "responses": {200: {"content": content}}}
