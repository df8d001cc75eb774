"""The usual way to save a trial, a FastAPI handler with an ORM session: `load`'s baseline."""

from collections.abc import Iterator
from typing import Annotated, Any

import sqlalchemy as sa
from fastapi import Depends, FastAPI, Header, HTTPException
from pydantic import BaseModel
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column

from popout.accounts.credentials import digest
from popout.paradigms.records import TrialRecord
from popout.settings import load_settings
from popout.storage.database import Storage
from popout.storage.tables.sessions import SessionToken


class Base(DeclarativeBase):
    pass


class PlainTrial(Base):
    __tablename__ = "plain_trials"
    __table_args__ = (sa.UniqueConstraint("session_id", "run", "seq"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    session_id: Mapped[int]
    run: Mapped[int]
    seq: Mapped[int]
    correct: Mapped[bool]
    record: Mapped[dict[str, Any]] = mapped_column(sa.JSON)


class Upload(BaseModel):
    trials: list[TrialRecord]


def create_app() -> FastAPI:
    app, storage = FastAPI(), Storage(load_settings().database)
    Base.metadata.create_all(storage.engine)

    def database() -> Iterator[Session]:
        with storage.session() as db:
            yield db

    @app.post("/api/v1/session/trials")
    def save(
        upload: Upload,
        authorization: Annotated[str, Header()],
        db: Session = Depends(database),  # noqa: B008
    ) -> dict[str, list[int]]:
        token = db.get(SessionToken, digest(authorization.removeprefix("Bearer ")))
        if token is None:
            raise HTTPException(401)
        for trial in upload.trials:
            correct = (trial["shown"]["target_cell"] % 4 < 2) == (trial["response"] == "left")
            key = {"session_id": token.session_id, "run": trial["run"], "seq": trial["seq"]}
            db.add(PlainTrial(**key, correct=correct, record=trial))
        db.commit()
        return {"refused": []}

    return app
