"""An audited archive, laid out for people: in the terminal, as plots and as pages."""
