"""An audited archive, laid out for the terminal."""
