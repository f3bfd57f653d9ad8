"""Numbers, names and users' words, made fit to show."""
