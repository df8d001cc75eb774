"""Messages name an option in the words of the interface that shows them."""

import ast
import re
from pathlib import Path

import pytest
import typer

from popout import cli
from popout.web.forms import Form
from popout_analysis import registry
from popout_analysis.reading import ReadOptions
from popout_stimuli.mentions import mention
from popout_stimuli.rewording import with_flags, with_labels

ROOT = Path(__file__).parents[2]
# What only the command line reaches; and an export's README, which shows a command.
COMMANDS = re.compile(r"backend/popout/(cli/|operations/|serving|trials/exports/datasets)")


@pytest.fixture(scope="module")
def nodes():
    files = (
        file for top in ("analysis", "stimuli", "backend") for file in (ROOT / top).rglob("*.py")
    )
    named = {file.relative_to(ROOT).as_posix(): file for file in files}
    return [
        (name, node)
        for name, file in named.items()
        if not COMMANDS.match(name)
        for node in ast.walk(ast.parse(file.read_bytes()))
    ]


def test_no_message_spells_out_a_flag(nodes):
    docstrings = {node.value for _, node in nodes if isinstance(node, ast.Expr)}
    declared = {
        node.value
        for _, node in nodes
        if getattr(node, "arg", "") == "flag" and isinstance(node, ast.keyword)
    }
    texts = [
        (name, node.value)
        for name, node in nodes
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
        if node not in docstrings and node not in declared
    ]
    assert [each for each in texts if re.search(r"(^|[\s(`\"])--[a-z]| --$", each[1])] == []


def test_every_mentioned_option_has_that_flag_and_that_label(nodes):
    calls = (node for _, node in nodes if isinstance(node, ast.Call))
    given = (call.args[0] for call in calls if getattr(call.func, "id", "") == "mention")
    mentioned = {node.value for node in given if isinstance(node, ast.Constant)}
    flags = {
        flag
        for group in ("analyze", "symmetry")
        for command in typer.main.get_group(cli._application(group))
        .commands[group]
        .commands.values()
        for parameter in command.params
        for flag in parameter.opts
    }
    assert {with_flags(mention(option)) for option in mentioned} <= flags
    records = [ReadOptions, *(analysis.options for analysis in registry.ANALYSES.values())]
    shown = {
        (f.name, f.label) for one in records for f in Form(one).fields() if f.name in mentioned
    }
    assert len(shown) > 10
    assert {(name, with_labels(mention(name))[1:-1]) for name, _ in shown} == shown


@pytest.mark.parametrize(
    ("message", "flags", "labels"),
    [
        (mention("by"), "--by", "“Factors”"),
        (mention("min_rt_ms", 0), "--min-rt-ms 0", "“Fastest plausible answer (ms)” set to 0"),
        (mention("similarity", True), "--similarity", "“Similarities” ticked"),
        (mention("columns", "rt=t"), "--column rt=t", "“Other column names” set to rt=t"),
        (mention("keep", '`é` "\\!='), "--keep '`é` \"\\!='", '“Rows to read” set to `é` "\\!='),
        ('No column "`size=3`".',) * 3,
    ],
)
def test_a_mention_is_put_in_each_interfaces_words(message, flags, labels):
    assert (with_flags(message), with_labels(message)) == (flags, labels)


def test_the_command_names_flags_in_errors_and_in_warnings(tmp_path, capsys):
    trials = tmp_path / "trials.csv"
    command = ["analyze", "search", str(trials), "--out", str(tmp_path / "out")]
    trials.write_text("participant,target,distractor,rt\np,a,b,1\n")
    assert cli.main(command) == 1
    assert "--rt-unit s or --rt-unit ms" in capsys.readouterr().err
    trials.write_text("participant,target,distractor,rt_s\np,a,b,1\nq,a,b,0.1\n")
    assert cli.main(command) == 0
    assert "use --min-rt-ms 0." in capsys.readouterr().out
    assert "use --min-rt-ms 0." in (tmp_path / "out/report.html").read_text(encoding="utf-8")
