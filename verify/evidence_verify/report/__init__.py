"""What an audit returns (`results`), and the words for its notes and warnings (`notes`)."""
