"""The dashboard's access settings, which its operator sets in environment variables."""

import os
from dataclasses import dataclass, field

from scrm_core.errors import ScrmError

_LOOPBACK_ADDRESSES = ("127.0.0.1", "localhost", "::1")
_MIN_PASSWORD_LENGTH = 8
_CONNECTION_PREFIX = "SCRM_SQL_"


@dataclass(frozen=True)
class ServerSettings:
    """The access settings of the dashboard server.

    Attributes:
        password: The value of `SCRM_PASSWORD`, or "" if it is not set.
        is_workshop: Whether each visitor gets a separate temporary workspace.
        connections: Database URLs by display name, from the `SCRM_SQL_*` variables. A shared
            server accepts no other URL.
    """

    password: str = field(repr=False)
    is_workshop: bool
    connections: dict[str, str] = field(repr=False)

    @property
    def is_shared(self) -> bool:
        """Whether the server has several users: it has a password or is a workshop."""
        return bool(self.password or self.is_workshop)

    def validate_address(self, address: str | None) -> None:
        """Check that the server may listen on `address`.

        Raises:
            ScrmError: The password is too short, or there is none and `address` is not a loopback
                address.
        """
        if 0 < len(self.password) < _MIN_PASSWORD_LENGTH:
            raise ScrmError(f"SCRM_PASSWORD needs {_MIN_PASSWORD_LENGTH} characters or more.")
        if address not in _LOOPBACK_ADDRESSES and not self.password:
            raise ScrmError(
                f"Other computers could reach {address or 'this server'}, so it needs a password. "
                f"Set the environment variable SCRM_PASSWORD to one of {_MIN_PASSWORD_LENGTH} "
                "characters or more, as in export SCRM_PASSWORD='...', and start again."
            )


def read_server_settings() -> ServerSettings:
    """Return the server settings from the current environment variables."""
    connections = {
        name.removeprefix(_CONNECTION_PREFIX).replace("_", " ").capitalize(): url
        for name, url in sorted(os.environ.items())
        if name.startswith(_CONNECTION_PREFIX)
    }
    return ServerSettings(
        os.environ.get("SCRM_PASSWORD", ""), os.environ.get("SCRM_WORKSHOP") == "1", connections
    )
