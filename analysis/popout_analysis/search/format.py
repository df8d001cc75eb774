"""Search trials, as a table."""

from popout_analysis.reading import Column, TrialFormat

FORMAT = TrialFormat(
    name="search",
    columns={
        "participant": Column("The participant's anonymous name."),
        "target": Column("The item that was the odd one out."),
        "distractor": Column("The item that filled the rest of the array."),
        "correct": Column("Whether the response was right and in time."),
        "experiment": Column("The experiment that the trial belongs to."),
        "dissimilarity": Column("A ready-made dissimilarity, in the unit of the imported file."),
    },
    person="participant",
    items=("target", "distractor"),
    identity=("participant", "target", "distractor", "correct", "dissimilarity", "rt_s"),
    help="One row for each trial, with participant, target, distractor, and rt_s or rt_ms; "
    "correct is optional. Ready-made dissimilarities, and MATLAB files of the Arun laboratory "
    "or of Meadows, can be read too.",
)
