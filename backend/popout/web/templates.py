"""Rendering pages."""

import re
import secrets
from datetime import datetime
from typing import Any
from urllib.parse import quote, unquote

import jinja2
from fastapi import Request
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2.ext import Extension
from markupsafe import Markup, escape

from popout_stimuli.rewording import with_labels

FORM_KEY = "once"
_REFUSAL = "popout_refusal"


class _KeyedForms(Extension):
    """Every form that posts gets a key of its own, which `popout.web.once` needs."""

    def preprocess(self, source: str, name: str | None, filename: str | None = None) -> str:
        field = f'<input type="hidden" name="{FORM_KEY}" value="{{{{ random_key() }}}}">'
        return re.sub(r'<form\b[^>]*method="post"[^>]*>', rf"\g<0>{field}", source)


environment = jinja2.Environment(
    loader=jinja2.PackageLoader("popout_frontend"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
    extensions=[_KeyedForms],
)
environment.globals.update(random_key=lambda: secrets.token_urlsafe(24))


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
    # A page that refreshes itself in another tab does not ask for HTML by name.
    refusal = "text/html" in request.headers.get("accept", "") and request.cookies.get(_REFUSAL)
    alerts = [("", "", unquote(refusal))] if refusal else []
    context = {"request": request, "errors": {}, "alerts": alerts, **known, **context}
    response = HTMLResponse(environment.get_template(template).render(context), status_code)
    if refusal:
        response.delete_cookie(_REFUSAL)
    return response


def back_with(path: str, refusal: str) -> RedirectResponse:
    """To the page that a refused click came from, which will say why."""
    response = redirect(path)
    fitting = refusal.encode()[:1200].decode(errors="ignore")  # a cookie holds 4 KB
    response.set_cookie(_REFUSAL, quote(fitting, safe=""), max_age=30, httponly=True)
    return response


def redirect(path: str) -> RedirectResponse:
    """Where to go after a form, so that reloading does not send it again."""
    return RedirectResponse(path, status_code=303)
