"""A report's pages: `content` gathers what was found, `headline` ranks it, `markup` sets it."""
