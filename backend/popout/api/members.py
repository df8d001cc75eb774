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
    """Add a member, or change a member's role."""
    return MemberOut.model_validate(members.set_member(db, account, study, wanted))


@router.delete("/{account_id}", status_code=204)
def remove_member(study: OwnedStudy, account_id: Id, account: CurrentAccount, db: Database) -> None:
    members.remove_member(db, account, study, account_id)
