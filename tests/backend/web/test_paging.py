import pytest
import sqlalchemy as sa

from popout.storage.tables.accounts import AuditEntry
from popout.web.paging import PageRequest


@pytest.mark.parametrize("newest_first", [False, True])
def test_paging_back_gives_the_pages_that_paging_on_did(db, newest_first):
    db.add_all(AuditEntry(action="ab"[n % 2], details={}) for n in range(14))
    query = sa.select(AuditEntry).filter_by(action="a")

    def page(cursor):
        request = PageRequest(cursor or None, 2)
        return request.fetch(db, query, AuditEntry.id, lambda e: e.id, newest_first=newest_first)

    pages = [page(None)]
    while pages[-1].next_cursor:
        pages.append(page(pages[-1].next_cursor))
    assert len(pages) == 4
    assert [page(later.previous_cursor).items for later in pages[1:]] == [
        p.items for p in pages[:3]
    ]
