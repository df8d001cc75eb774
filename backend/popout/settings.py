"""An installation's configuration, from `POPOUT_*` environment variables or flags."""

from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from pydantic import Field, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict
from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from popout_stimuli.errors import InputError


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="POPOUT_", env_ignore_empty=True, frozen=True)

    data_dir: Path = Path("popout-data")
    """Holds the SQLite database when there is no `database_url`."""
    database_url: str | None = Field(default=None, repr=False)
    public_url: str | None = None
    """Where browsers reach the server. Without it, links use the address of the request."""
    max_upload_mb: int = Field(default=1024, gt=0)
    sign_in_hours: float = Field(default=12, gt=0)
    worker_timeout_s: float = Field(default=20, gt=0)
    """A worker that is silent for this long is taken to be lost."""

    @field_validator("public_url")
    @classmethod
    def _is_an_origin(cls, value: str | None) -> str | None:
        if value is None:
            return None
        parts = urlsplit(value)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.path.strip("/"):
            raise ValueError(f'"{value}" should look like https://popout.example.org, with no path')
        default_port = ":443" if parts.scheme == "https" else ":80"
        return f"{parts.scheme}://{parts.netloc.lower().removesuffix(default_port)}"

    @field_validator("database_url")
    @classmethod
    def _is_supported(cls, value: str | None) -> str | None:
        try:
            if value is None or make_url(value).get_backend_name() in _DRIVERS:
                return value
        except ArgumentError, ValueError:
            pass
        # The value is not quoted, since it may hold a password.
        raise ValueError("should look like postgresql://user:password@host/database")

    @property
    def database(self) -> URL:
        """The database's address, with the driver that Popout uses for it."""
        if self.database_url is None:
            return URL.create("sqlite", database=str(self.data_dir.resolve() / "popout.db"))
        url = make_url(self.database_url)
        return url.set(drivername=_DRIVERS[url.get_backend_name()])


_DRIVERS = {
    "sqlite": "sqlite",
    "postgres": "postgresql+psycopg",
    "postgresql": "postgresql+psycopg",
}


def load_settings(**flags: Any) -> Settings:
    """Settings from the environment, overridden by those flags that were given."""
    try:
        return Settings(**{name: value for name, value in flags.items() if value is not None})
    except ValidationError as error:
        first = error.errors()[0]
        message = first["msg"].removeprefix("Value error, ")
        raise InputError(f"POPOUT_{str(first['loc'][0]).upper()}: {message}.") from None
