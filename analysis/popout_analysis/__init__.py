"""Tables and images in, results out. `popout.analyze` is the usual way in."""
