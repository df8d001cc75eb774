"""How a message names an option, so that each interface can put it in its own words.

A message is written as Python and the API spell the option, and is stored so. The command line
shows it `rewording.with_flags`, and the dashboard `rewording.with_labels`:

    `rt_unit="ms"`      --rt-unit ms      “Unit of times” set to ms
"""

import json

Value = str | int | bool | None


def mention(option: str, value: Value = None) -> str:
    """An option, by its field's name, with any value that the message advises."""
    given = json.dumps(value, ensure_ascii=False) if isinstance(value, str) else value
    return f"`{option}={'' if given is None else given}`"
