"""SQL for annotations and review queues."""
