"""Rendering pages."""

from typing import Any

import jinja2
from fastapi import Request
from fastapi.responses import HTMLResponse, RedirectResponse

environment = jinja2.Environment(
    loader=jinja2.PackageLoader("popout_frontend"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)


def render(
    request: Request, template: str, status_code: int = 200, /, **context: Any
) -> HTMLResponse:
    """A page. Every template also gets `request`, `account` and, within a study, `role`."""
    known = {name: getattr(request.state, name, None) for name in ("account", "role")}
    page = environment.get_template(template).render({"request": request, **known, **context})
    return HTMLResponse(page, status_code)


def redirect(path: str) -> RedirectResponse:
    """Where to go after a form, so that reloading does not send it again."""
    return RedirectResponse(path, status_code=303)
