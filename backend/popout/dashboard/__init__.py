"""Every page. A module's templates are in the folder of the same name."""
