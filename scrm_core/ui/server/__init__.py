"""ASGI middleware: authentication, limits and download access."""
