"""What the server and the worker write to standard error."""

import logging


def start_logging() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    logging.getLogger("popout").setLevel(logging.INFO)
