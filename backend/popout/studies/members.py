"""Who may work on a study.

An owner must not learn whether a stranger's email has an account, or whose it is. So a stranger is
only invited. They have their role at once, but are shown as a member once they open the study.
"""

import sqlalchemy as sa
from pydantic import Field
from sqlalchemy.orm import Session

from popout.accounts import audit
from popout.accounts.roles import end_links_beyond_rights, invitation_to
from popout.accounts.schemas import Email
from popout.accounts.service import account_by_email
from popout.errors import ConflictError, NotFoundError
from popout.storage.database import lock
from popout.storage.tables.accounts import Account
from popout.storage.tables.studies import Member, MemberInvitation, Role, Study
from popout.web.paging import Page, PageRequest
from popout.web.schemas import In, Out
from popout_stimuli.errors import LimitError

MAX_INVITATIONS = 200


class MemberIn(In):
    email: Email = Field(
        description="The one that they sign in with. An administrator can give them an account."
    )
    role: Role = Field(
        default=Role.ANALYST, description="Giving a member another role replaces the old."
    )


class MemberOut(Out):
    account_id: int | None = Field(default=None, examples=[2])
    """Null, as is `name`, for someone who is only invited."""
    name: str | None = Field(default=None, examples=["Colleague"])
    email: str = Field(examples=["colleague@example.org"])
    role: Role
    invitation_id: int | None = Field(default=None, examples=[None])


def describe(given: Member | MemberInvitation) -> MemberOut:
    if isinstance(given, MemberInvitation):
        return MemberOut(email=given.email, role=given.role, invitation_id=given.id)
    account = given.account
    return MemberOut(account_id=account.id, name=account.name, email=account.email, role=given.role)


def list_members(db: Session, study: Study, paging: PageRequest) -> Page[MemberOut]:
    """Those who are only invited follow, on the last page."""
    query = sa.select(Member).where(Member.study_id == study.id)
    page = paging.fetch(db, query, Member.account_id, describe)
    if page.next_cursor is None:
        page.items += map(describe, _invitations(db, study))
    return page


def set_member(db: Session, by: Account, study: Study, wanted: MemberIn) -> MemberOut:
    lock(db, study)
    invitation = invitation_to(db, study.id, wanted.email)
    given: Member | MemberInvitation
    if account := _known_to(db, by, wanted.email):
        if invitation:
            db.delete(invitation)
        given = db.merge(Member(study_id=study.id, account_id=account.id, role=wanted.role))
        end_links_beyond_rights(db, account)
    elif invitation or len(_invitations(db, study)) < MAX_INVITATIONS:
        given = invitation or MemberInvitation(study_id=study.id, email=wanted.email)
        given.role = wanted.role
        db.add(given)
    else:
        raise LimitError(f"{MAX_INVITATIONS} people are invited already, which is the limit.")
    _require_an_owner(db, study)
    audit.record(db, by, "member.set", study.id, email=wanted.email, role=wanted.role)
    return describe(given)


def accept_invitation(db: Session, study: Study, account: Account) -> None:
    """Make a member of an invited account, and commit. Call this before any other write."""
    if invitation_to(db, study.id, account.email) is None:
        return
    lock(db, study)
    if invitation := invitation_to(db, study.id, account.email):
        db.refresh(invitation)
        db.add(Member(study_id=study.id, account_id=account.id, role=invitation.role))
        db.delete(invitation)
    db.commit()


def revoke_invitation(db: Session, by: Account, study: Study, invitation_id: int) -> None:
    lock(db, study)
    invitation = db.get(MemberInvitation, invitation_id)
    if invitation is None or invitation.study_id != study.id:
        raise NotFoundError(f"This study has no invitation {invitation_id}. Have they joined?")
    audit.record(db, by, "member.remove", study.id, email=invitation.email)
    db.delete(invitation)


def remove_member(db: Session, by: Account, study: Study, account_id: int) -> None:
    lock(db, study)
    member = db.get(Member, (study.id, account_id))
    if member is None:
        raise NotFoundError(f"Account {account_id} is not a member of this study.")
    audit.record(db, by, "member.remove", study.id, email=member.account.email)
    db.delete(member)
    end_links_beyond_rights(db, member.account)
    _require_an_owner(db, study)


def _require_an_owner(db: Session, study: Study) -> None:
    if not db.scalar(
        sa.select(sa.exists().where(Member.study_id == study.id, Member.role == Role.OWNER))
    ):
        raise ConflictError("A study needs an owner. Make someone else one first.")


def _known_to(db: Session, by: Account, email: str) -> Account | None:
    """Administrators know every account, and anyone else their fellow members."""
    if by.is_admin:
        return account_by_email(db, email)
    own = sa.select(Member.study_id).where(Member.account_id == by.id)
    fellows = sa.select(Member.account_id).where(Member.study_id.in_(own))
    return db.scalar(sa.select(Account).where(Account.email == email, Account.id.in_(fellows)))


def _invitations(db: Session, study: Study) -> list[MemberInvitation]:
    invited = sa.select(MemberInvitation).filter_by(study_id=study.id)
    return list(db.scalars(invited.order_by(MemberInvitation.id)))
