"""Scripts, styles and icons, with their types set and as small as they go without a build step."""

import gzip
import re
from functools import lru_cache
from pathlib import Path

from fastapi import Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.datastructures import Headers
from starlette.types import Scope

MEDIA_TYPES = {
    ".css": "text/css; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".svg": "image/svg+xml",
}
"""Windows' registry may say otherwise, and browsers would then refuse the files."""

# Only those that begin a line, which no string or regular expression of ours can hold.
_COMMENT = re.compile(rb"^ *(?:/\*\*(?s:.*?)\*/|//.*)", re.MULTILINE)


class Static(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        """Browsers may keep a copy, but check it, so that an upgrade never mixes two versions."""
        response = await super().get_response(path, scope)
        if media_type := MEDIA_TYPES.get(Path(path).suffix):
            takes_gzip = "gzip" in Headers(scope=scope).get("accept-encoding", "")
            if takes_gzip and isinstance(response, FileResponse):
                etag = response.headers["etag"]
                headers = {"etag": f"W/{etag}", "content-encoding": "gzip"}
                response = Response(_packed(Path(response.path), etag), headers=headers)
            response.headers.update({"content-type": media_type, "vary": "accept-encoding"})
        response.headers["cache-control"] = "no-cache"
        # A page that is isolated, for finer timers, loads only workers that are isolated too.
        response.headers["cross-origin-embedder-policy"] = "require-corp"
        return response


@lru_cache(256)
def _packed(file: Path, _etag: str) -> bytes:
    """Comments are a third of a script. Their lines stay, so that an error's line is the file's."""
    content = file.read_bytes()
    if file.suffix == ".js":
        content = _COMMENT.sub(lambda comment: b"\n" * comment[0].count(b"\n"), content)
    return gzip.compress(content, mtime=0)
