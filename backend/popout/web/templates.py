"""Rendering pages."""

import re
from datetime import datetime
from typing import Any

import jinja2
from fastapi import Request
from fastapi.responses import HTMLResponse, RedirectResponse
from markupsafe import Markup, escape

from popout_stimuli.mentions import with_labels

environment = jinja2.Environment(
    loader=jinja2.PackageLoader("popout_frontend"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)


def _with_code(text: str) -> Markup:
    """Descriptions mark names with backticks, as docstrings do. Options get their labels."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(with_labels(str(text))))))


def _when(moment: datetime) -> Markup:
    """In UTC, which `dashboard.js` turns into the reader's own time."""
    tag = Markup('<time datetime="{}">{}</time>')
    return tag.format(moment.isoformat(timespec="seconds"), f"{moment:%d %b %Y, %H:%M} UTC")


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _plain(value: object) -> str:
    """A value as a person would type it: 500 rather than 500.0, and nothing for None."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else str(value)


environment.filters.update(
    with_code=_with_code,
    with_labels=with_labels,
    when=_when,
    counted=_counted,
    plain=_plain,
    thousands="{:,}".format,
)


def render(
    request: Request, template: str, status_code: int = 200, /, **context: Any
) -> HTMLResponse:
    """A page. Every template also gets `request`, `account`, `errors` and, in a study, `role`."""
    known = {name: getattr(request.state, name, None) for name in ("account", "role")}
    context = {"request": request, "errors": {}, **known, **context}
    page = environment.get_template(template).render(context)
    return HTMLResponse(page, status_code)


def redirect(path: str) -> RedirectResponse:
    """Where to go after a form, so that reloading does not send it again."""
    return RedirectResponse(path, status_code=303)
