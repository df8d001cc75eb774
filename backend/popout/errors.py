"""Refusals that services raise. `popout.web.errors` gives each its HTTP status."""

from popout_stimuli.errors import PopoutError


class NotSignedInError(PopoutError):
    """The request carries no valid credential."""


class ForbiddenError(PopoutError):
    """The account's role does not allow this."""


class NotFoundError(PopoutError):
    """It does not exist, or the account may not know that it does."""


class ConflictError(PopoutError):
    """The present state does not allow this."""


class ThrottledError(PopoutError):
    """There were too many attempts."""


class UnavailableError(PopoutError):
    """The database cannot be used just now."""
