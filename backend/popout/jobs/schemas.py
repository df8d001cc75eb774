from datetime import datetime

from popout.storage.tables.jobs import JobStatus, Queue
from popout.web.schemas import Out


class JobOut(Out):
    id: int
    status: JobStatus
    """`erased` means that the result held rows of a participant who then withdrew."""
    queue: Queue
    progress: float
    """From 0 to 1."""
    message: str
    """What it is doing, or why it failed."""
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None


class WorkerOut(Out):
    id: str
    queues: list[Queue]
    seen_at: datetime
