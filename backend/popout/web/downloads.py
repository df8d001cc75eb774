"""Responses that are files."""

import re
import unicodedata
from typing import Any
from urllib.parse import quote

from fastapi import Response


def attachment(filename: str) -> dict[str, str]:
    """The header that saves a response under a name, which may come from a user's text."""
    # Letters, their marks and digits, of any script.
    kept = (c if c in "._" or unicodedata.category(c)[0] in "LMN" else "-" for c in filename)
    name = re.sub("-+", "-", "".join(kept)).strip("-.")
    name = name.encode()[-200:].decode(errors="ignore")
    plain = re.sub(r"[^A-Za-z0-9._]+", "-", name).strip("-")
    header = f'attachment; filename="{plain}"'
    if plain != name:
        header += f"; filename*=UTF-8''{quote(name)}"
    return {"Content-Disposition": header}


def download(content: bytes | str, filename: str, media_type: str) -> Response:
    return Response(content, media_type=media_type, headers=attachment(filename))


def file_response(*media_types: str) -> dict[str, Any]:
    """A route's arguments that declare its response, in the OpenAPI document, to be a file."""
    content: dict[str, Any] = {media_type: {} for media_type in media_types}
    return {"response_class": Response, "responses": {200: {"content": content}}}
