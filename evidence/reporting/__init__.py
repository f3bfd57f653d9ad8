"""`evidence report`: `content` gathers what an audit found, `headline` ranks it, `pages` set it."""
