"""Cursor paging: a page costs the same wherever it is, and new rows do not shift it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

import sqlalchemy as sa
from fastapi import Depends, Query
from pydantic import BaseModel, Field
from pydantic.json_schema import SkipJsonSchema
from sqlalchemy.orm import InstrumentedAttribute, Session

from popout.storage.base import BigInteger


class Page[Shown](BaseModel):
    items: list[Shown]
    next_cursor: str | None = Field(
        description="Send as `cursor` for the next page. Null on the last page."
    )
    previous_cursor: SkipJsonSchema[str] = Field(default="", exclude=True)
    """For the dashboard. Empty where the page before is the first."""


@dataclass(frozen=True)
class PageRequest:
    cursor: Annotated[
        str | None, Query(pattern=r"^[0-9]{1,18}$", description="The last page's `next_cursor`.")
    ] = None
    limit: Annotated[int, Query(ge=1, le=1000, description="The most rows on a page.")] = 100

    def fetch[Row, Shown](
        self,
        db: Session,
        query: sa.Select[Row],
        key: InstrumentedAttribute[int],
        show: Callable[[Row], Shown],
        *,
        newest_first: bool = False,
    ) -> Page[Shown]:
        """One page of the query's rows, in the order of `key`, each passed through `show`."""
        previous = None
        if self.cursor is not None:
            last = sa.literal(int(self.cursor), BigInteger)
            later = key < last if newest_first else key > last
            back = query.with_only_columns(key, maintain_column_froms=True).where(~later)
            back = back.order_by(key if newest_first else key.desc())
            previous = db.scalar(back.offset(self.limit).limit(1))
            query = query.where(later)
        query = query.order_by(key.desc() if newest_first else key).limit(self.limit + 1)
        rows = db.scalars(query).all()
        kept = rows[: self.limit]
        cursor = str(getattr(kept[-1], key.key)) if len(rows) > len(kept) else None
        items = [show(row) for row in kept]
        return Page[Any](items=items, next_cursor=cursor, previous_cursor=str(previous or ""))

    def cut[Shown](self, total: int, show: Callable[[slice], list[Shown]]) -> Page[Shown]:
        """One page of `total` rows that are in memory. The cursor counts the rows before it."""
        start = int(self.cursor or 0)
        end = start + self.limit
        return Page[Any](
            items=show(slice(start, end)),
            next_cursor=str(end) if end < total else None,
            previous_cursor=str(max(start - self.limit, 0) or ""),
        )


Paging = Annotated[PageRequest, Depends()]
