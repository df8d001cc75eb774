"""What is mistaken for what, and the items on which people and models differ most."""

import numpy as np
import pandas as pd

from popout_analysis.recognition.answers import VIEW, Answers
from popout_analysis.recognition.categories import SCORED_RIGHT, SCORED_WRONG
from popout_analysis.stats.arrays import known_mean, ratio

NO_ANSWER = "(no answer)"
PEOPLE = "(people)"


def confusions(trials: pd.DataFrame) -> pd.DataFrame:
    """How often each category got each response: from each model, and from all people together."""
    if (scored := trials["response"].isin([SCORED_RIGHT, SCORED_WRONG])).any():
        trials = trials[~trials["observer"].isin(trials["observer"][scored].unique())]
    answers = trials[["kind", "observer", "category", "response"]].assign(
        observer=trials["observer"].where(trials["kind"] != "human", PEOPLE),
        response=trials["response"].replace("", NO_ANSWER),
    )
    table = answers.value_counts(sort=False).sort_index().rename("trials").reset_index()
    shown = table.groupby(["observer", "category"])["trials"].transform("sum")
    return table.assign(share=table["trials"] / shown)


def item_differences(answers: Answers) -> pd.DataFrame:
    """Each view's accuracy among people and among models, the largest differences first."""
    accuracy, human = ratio(answers.hits, answers.trials), answers.human
    table = answers.views[[*VIEW, "category"]].assign(
        people=answers.seen[human].sum(axis=0),
        human_accuracy=known_mean(accuracy[human], axis=0),
        models=answers.seen[~human].sum(axis=0),
        model_accuracy=known_mean(accuracy[~human], axis=0),
    )
    table["difference"] = table["human_accuracy"] - table["model_accuracy"]
    order = np.lexsort((table["model_accuracy"], -table["people"], -table["difference"].abs()))
    return table.iloc[order].reset_index(drop=True)
