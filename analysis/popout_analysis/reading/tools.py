"""What other programs' files mean: one record for each.

A pattern matches a whole cell, or a whole column name as it stands or as `column_key` gives it.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True)
class Tool:
    """A program that writes tables of trials. The defaults describe a plain table."""

    name: str = ""
    marks: tuple[str, ...] = ()  # patterns that each match a column, and so give the program away
    decoration: str = ""  # a pattern that it adds to the names of the experimenter's columns
    bookkeeping: str = ""  # its own columns, which say nothing of a trial's design
    misleading: tuple[str, ...] = ()  # its columns that do not mean what they do elsewhere
    blank: str = ""  # what it writes in an empty cell
    person: str | None = None  # the column that says who answered
    person_a_file: bool = False  # whether, with no such column, each result is one person's
    times: str = ""  # its columns of response times
    unit: str | None = None  # theirs or, if it names none, that of any time
    no_time: float | None = None  # the time that it writes for no answer
    score: tuple[str, str] = ("", "")  # turns a time's column into its column of correctness
    response: tuple[str, str] = ("", "")  # and into one that says "None" for no answer
    loops: str = ""  # columns that are each filled in one loop's rows
    logs_screens: bool = False  # whether screens with no stimulus have rows too
    answers: Mapping[str, str] = field(default_factory=dict)  # rows with all of these are trials
    time_outs: Mapping[str, str] = field(default_factory=dict)  # and so are rows with any of these,
    screen: tuple[str, ...] = ()  # if they are from a screen at which others were answered


# Its exports hold what a study recorded, however odd, and then the record of each attempt.
POPOUT = Tool(name="Popout", marks=("phase", "spoiled_by", "too_fast"))
_GORILLA = {
    "name": "Gorilla",
    "decoration": r"^spreadsheet_",
    "bookkeeping": r"(participant|event|utc|local|experiment|tree|schedule|room|zone|object"
    r"|component|store|reaction|absolute|response|spreadsheet_(name|row))(_.*)?|spreadsheet"
    r"|current_spreadsheet|checkpoint.*|repeat_key|task_version|screen_(number|id|counter)|attempt"
    r"|timed_out|dishonest|[xy]_coordinate|randomise_.*|tag|.*clock_time|frame_.*",
    "person": "participant_private_id",
    "times": "reaction_time",
    "unit": "ms",
    "logs_screens": True,
    "screen": ("display", "screen", "screen_number", "screen_name"),
}

TOOLS = (
    POPOUT,
    Tool(
        name="jsPsych",
        marks=("trial_type", "time_elapsed"),
        bookkeeping=r"success|timeout|failed_.*|view_history|stimulus|plugin_version",
        person_a_file=True,
        unit="ms",
        no_time=-1,  # before version 6
        logs_screens=True,
        screen=("trial_type",),
    ),
    Tool(
        name="PsychoPy",
        marks=("psychopyversion|expname", "psychopyversion|framerate"),
        bookkeeping=r".+\..+|this(n|trialn|repn)|exp(name|start|version)|piloting",
        times=r".+\.(rt|time)",
        unit="s",
        score=(r"_rt$", "_corr"),
        loops=r".+\.thisN",
        logs_screens=True,
    ),
    Tool(
        name="E-Prime",
        marks=(r".+_rt(_[a-z]+)?", r"experimentname|.+\.(ACC|C?RESP|RTTime)\b.*"),
        decoration=r"_(session|block|trial|subtrial|loglevel\d+)$",
        bookkeeping=r".+\.(?!Duration\b).+|experimentname|running.*|\w*list\d*(_[a-z]+)?|subtrial",
        blank="NULL",
        times=r".+_rt(_[a-z]+)?",
        unit="ms",
        no_time=0,
        score=(r"_rt(?=(_[a-z]+)?$)", "_acc"),
        logs_screens=True,
    ),
    Tool(  # Task Builder 1
        marks=("participant_private_id|event_index", "zone_type"),
        answers={"zone_type": "response_.*", "attempt": "[01]?"},
        time_outs={"timed_out": "1|true"},
        **_GORILLA,  # type: ignore[arg-type]
    ),
    Tool(  # Task Builder 2
        marks=("participant_private_id|event_index", "response_type"),
        answers={"response_type": "response"},
        time_outs={"response_type": "timedout"},
        **_GORILLA,  # type: ignore[arg-type]
    ),
    Tool(
        name="OpenSesame",
        marks=("opensesame_version|opensesame_codename|count_logger",),
        bookkeeping=r"(avg|average|total|count|time|correct|response|live|subject"
        r"|experiment|opensesame|font|sound|form|disable|round|uniform)_.*|.*_backend|background"
        r"|foreground|bidi|compensation|coordinates|description|fullscreen|height|width|logfile"
        r"|start|title|repeat_cycle|transparent_variables",
        blank="NA",
        misleading=("acc", "accuracy"),  # running percentages
        times=r"response_time.*",
        unit="ms",
        score=(r"^response_time", "correct"),
        response=(r"^response_time", "response"),
    ),
    Tool(
        name="lab.js",
        marks=("sender", "ended_on", "duration"),
        bookkeeping=r"sender_\w+|ended_on|duration|time_\w+|meta.*|response_action|observation",
        blank="NA",
        person="observation",
        person_a_file=True,
        times="duration",
        unit="ms",
        logs_screens=True,
        answers={"ended_on": "response"},
        time_outs={"ended_on": "timeout"},
        screen=("sender",),
    ),
)

# Files that only their own program can open, by suffix.
EXPORT_ADVICE = {
    suffix: advice
    for suffixes, advice in {
        ".edat .edat2 .edat3 .emrg .emrg2 .emrg3": "is a raw E-Prime log. Open the .edat or "
        "merged file in E-DataAid, and export it as tab-delimited text (File, Export, Excel).",
        ".sav .zsav": "is SPSS's own format. Export it as CSV, with the variables' names.",
        ".rds .rda .rdata": "is R's own format. Export the table with write.csv.",
        ".psydat": "is PsychoPy's own format. Give the CSV file that it saved beside it.",
        ".mat": "is a MATLAB file. Export its table as CSV, with writetable.",
    }.items()
    for suffix in suffixes.split()
}
