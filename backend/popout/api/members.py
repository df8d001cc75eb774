from fastapi import APIRouter

from popout.accounts.access import CurrentAccount
from popout.studies import members
from popout.studies.access import OwnedStudy, ReadableStudy
from popout.studies.members import MemberIn, MemberOut
from popout.web.dependencies import Database, Id
from popout.web.paging import Page, Paging

router = APIRouter(prefix="/studies/{study_id}/members", tags=["Studies"])


@router.get("")
def list_members(study: ReadableStudy, paging: Paging, db: Database) -> Page[MemberOut]:
    return members.list_members(db, study, paging)


@router.post("")
def set_member(
    study: OwnedStudy, wanted: MemberIn, account: CurrentAccount, db: Database
) -> MemberOut:
    """Add a member, or change a member's role.

    Unless you are an administrator or share a study with them, they are listed by their email
    alone until they open the study. The answer is the same whether or not they have an account.
    """
    return members.set_member(db, account, study, wanted)


@router.delete("/{account_id}", status_code=204)
def remove_member(study: OwnedStudy, account_id: Id, account: CurrentAccount, db: Database) -> None:
    members.remove_member(db, account, study, account_id)


@router.delete("/invitations/{invitation_id}", status_code=204)
def revoke_member_invitation(
    study: OwnedStudy, invitation_id: Id, account: CurrentAccount, db: Database
) -> None:
    """Remove someone who has not yet opened the study."""
    members.revoke_invitation(db, account, study, invitation_id)
