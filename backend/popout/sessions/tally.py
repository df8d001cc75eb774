from popout.sessions.totals import SessionTotals as Tally

__all__ = ["Tally"]
