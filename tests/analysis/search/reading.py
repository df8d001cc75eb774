"""Helpers for the tests that read search files."""

from popout import ReadOptions, read_trials
from popout_stimuli.tables import NamedBytes

HEADER = "participant,target,distractor,rt_s\n"
TRIALS = HEADER + "007,a.png,b.png,0.5\nNA,b.png,a.png,1.25\n"


def read(text, name="t.csv", **options):
    return read_trials(NamedBytes(name, text.encode()), "search", ReadOptions(**options))


def values(table):
    rows = table.frame[["participant", "target", "distractor", "dissimilarity"]].to_numpy()
    return {(who, "".join(sorted(pair))): value for who, *pair, value in rows}
