"""What an audit returns (`results`), the words for its notes (`notes`), and its `layout`."""
