"""The errors that Popout reports to its users, as a message and without a traceback."""


class PopoutError(Exception):
    """The root of every error whose message is written for the user."""


class InputError(PopoutError, ValueError):
    """A file, name or setting is wrong. The message says where, what, and what to do."""


class LimitError(InputError):
    """The input is past a stated limit."""
