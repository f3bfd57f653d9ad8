"""What an audit can say of the CI that made a ledger: who signed it, and which runs it lacks."""
