"""The public calls that join several features: the Ledger, and a whole qualification."""
