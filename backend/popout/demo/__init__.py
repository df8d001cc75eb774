"""The demo: both experiments, with simulated participants, on stimuli that Popout draws."""
