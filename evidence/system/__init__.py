"""The operating system: processes, sensors, git, durable files, settings, optional libraries."""
