"""Sessions, tokens and links that revision 0001 stored."""

import io
import zlib

import numpy as np
import sqlalchemy as sa

from popout.accounts.credentials import digest
from popout.sessions import running, tokens
from popout.settings import Settings
from popout.storage.base import now
from popout.storage.database import Storage
from popout.storage.migrate import changing_schema, migrate, upgrade
from popout.storage.tables.accounts import AuditEntry
from popout.storage.tables.recruiting import LinkKey
from popout.storage.tables.sessions import StudySession

LONG_AGO = now().replace(year=2020, month=1)
BROWSER, SUBMISSION = "the browser's own key", "Prolific's SESSION_ID"


def fill(connection):
    np.save(plan := io.BytesIO(), np.zeros((1, 6), np.int8))
    schema = sa.MetaData()
    schema.reflect(connection)

    def add(table, **row):
        connection.execute(schema.tables[table].insert(), row)

    def log(action, account=None, **details):
        add(
            "audit_entries",
            created_at=now(),
            account_id=account,
            action=action,
            study_id=1,
            details=details,
        )

    for n in (1, 2):
        add(
            "accounts",
            id=n,
            email=f"{n}@example.org",
            name="",
            is_admin=False,
            is_active=True,
            created_at=now(),
        )
    add(
        "studies", id=1, name="", description="", paradigm="search", status="open", settings={},
        seed=1, recruiting={"abandon_after_min": 30}, code="c0de", created_at=now(),
    )  # fmt: skip
    states = [("active", now()), ("active", LONG_AGO), ("complete", LONG_AGO), ("withdrawn", now())]
    for n, (status, seen) in enumerate(states, 1):
        add(
            "sessions", id=n, study_id=1, kind="real", number=n, participant=f"P{n}", status=status,
            design="", share=0, runs=1, started_at=seen, last_seen_at=seen, tally={}, slots=b"",
        )  # fmt: skip
        add(
            "session_records",
            session_id=n,
            plan=zlib.compress(plan.getvalue()),
            units=b"",
            answers={},
        )
        add("session_tokens", digest=digest(f"first {n}"), session_id=n)
        log("session.exclude", participant=f"P{n}", reason="A name")
    for n, secrets in [(1, [BROWSER, SUBMISSION]), (2, [SUBMISSION])]:
        add("session_tokens", digest=digest(f"second {n}"), session_id=n)
        add(
            "recruits", session_id=n, study_id=1, entry="prolific", person=str(n),
            proofs=list(map(digest, secrets)), details={"SESSION_ID": SUBMISSION},
        )  # fmt: skip
    for n, purpose in enumerate(["resume", "resume", "preview"], 1):
        add("link_keys", id=n, study_id=1, digest=str(n), purpose=purpose, created_at=now())
        if purpose != "preview":
            log("links.create", n, purpose=purpose, count=1)


def test_they_come_through_and_what_members_could_read_erases_nothing(dialect, request, tmp_path):
    url = request.getfixturevalue("postgres").create_database() if dialect != "sqlite" else None
    storage = Storage(Settings(data_dir=tmp_path, database_url=url).database)
    request.addfinalizer(storage.close)
    with changing_schema(storage) as connection:
        upgrade(connection, "0001")
        fill(connection)
    migrate(storage)
    with storage.session() as db:

        def may_withdraw(token, client_key=None):
            return running.standing(db, tokens.find_token(db, token), client_key).may_withdraw

        def column(of):
            return db.scalars(sa.select(of).order_by(of.class_.id)).all()

        assert may_withdraw("first 3")
        assert not any(may_withdraw(f"second {n}", SUBMISSION) for n in (1, 2))
        assert [may_withdraw("first 1"), may_withdraw("first 1", BROWSER)] == [False, True]
        assert column(StudySession.has_place) == [True, False, True, False]
        assert column(StudySession.outcome) == [None, None, "complete", "withdrawn"]
        assert column(StudySession.visit_starts) == [[]] * 4
        assert column(StudySession.visits_done) == [0] * 4
        assert column(LinkKey.by_owner) == [False] * 3
        assert column(LinkKey.maker_id) == [1, 2, None]
        assert ["reason" in details for details in column(AuditEntry.details)[:4]] == [True] * 3 + [
            False
        ]
