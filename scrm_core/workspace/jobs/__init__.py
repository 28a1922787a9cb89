"""Background jobs: task types, queue, lease and repository."""
