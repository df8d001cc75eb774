"""Recognition trials, as a table."""

from popout_analysis.reading import Column, TrialFormat

FORMAT = TrialFormat(
    name="recognition",
    columns={
        "observer": Column("The anonymous name of the person, or the name of the model."),
        "kind": Column("human or model."),
        "item": Column("The image that was shown."),
        "category": Column("The image's true category."),
        "response": Column("The category that was chosen; empty for no answer."),
        "condition": Column("The condition that the image belongs to."),
        "object": Column("The object of which the image is a view."),
        "axis": Column("The axis about which the object was turned."),
        "angle": Column("How far the object was turned, in degrees."),
    },
    person="observer",
    items=("item",),
    identity=("observer", "item", "response", "rt_s"),
    help="One row for each trial, with observer, item, category and response; condition and "
    "rt_s or rt_ms are optional. model-vs-human files can be read as they are.",
    models_answer_alone=True,
)
