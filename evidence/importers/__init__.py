"""Other tools' results. A module in `formats` reads them; `recording` puts them in a ledger."""
