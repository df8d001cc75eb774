from popout.cli import main


def test_the_command_prints_a_plan(capsys):
    """1,225 pairs make five shares, and with an r of 0.22 each needs 14.2 people."""
    assert main(["plan", "search", "--items", "50"]) == 0
    assert "Reliability, noise ceiling 0.8: 71 participants" in capsys.readouterr().out
