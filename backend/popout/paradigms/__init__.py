"""The experiments that Popout can run. Each is a folder with one `Paradigm`."""
