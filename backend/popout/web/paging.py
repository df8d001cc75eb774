"""Cursor paging: a page costs the same wherever it is, and new rows do not shift it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Generic, TypeVar

import sqlalchemy as sa
from fastapi import Depends, Query
from pydantic import BaseModel, Field
from sqlalchemy.orm import InstrumentedAttribute, Session

from popout.storage.base import BigInteger

Row = TypeVar("Row")
Shown = TypeVar("Shown")


class Page(BaseModel, Generic[Shown]):
    items: list[Shown]
    next_cursor: str | None = Field(
        description="Send as `cursor` for the next page. Null on the last page."
    )


@dataclass(frozen=True)
class PageRequest:
    cursor: Annotated[
        str | None, Query(pattern=r"^[0-9]{1,18}$", description="The last page's `next_cursor`.")
    ] = None
    limit: Annotated[int, Query(ge=1, le=1000, description="The most rows on a page.")] = 100

    def fetch(
        self,
        db: Session,
        query: sa.Select[Row],
        key: InstrumentedAttribute[int],
        show: Callable[[Row], Shown],
        *,
        newest_first: bool = False,
    ) -> Page[Shown]:
        """One page of the query's rows, in the order of `key`, each passed through `show`."""
        if self.cursor is not None:
            last = sa.literal(int(self.cursor), BigInteger)
            query = query.where(key < last if newest_first else key > last)
        query = query.order_by(key.desc() if newest_first else key).limit(self.limit + 1)
        rows = db.scalars(query).all()
        kept = rows[: self.limit]
        cursor = str(getattr(kept[-1], key.key)) if len(rows) > len(kept) else None
        return Page[Any](items=[show(row) for row in kept], next_cursor=cursor)


Paging = Annotated[PageRequest, Depends()]
