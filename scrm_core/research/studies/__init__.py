"""Replications of five published studies, each under its own protocol and a leak-free one."""
