"""The published methods: optimizer lab, study replications and forecasters."""
