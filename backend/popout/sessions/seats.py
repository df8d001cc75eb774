from popout.sessions.assignments import Assignment as Seat
from popout.sessions.assignments import assignment_of as seat_of

__all__ = ["Seat", "seat_of"]
