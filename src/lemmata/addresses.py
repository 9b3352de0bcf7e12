"""Tells this machine from others, before a secret is sent anywhere."""

import ipaddress


def is_this_machine(host: str) -> bool:
    """Returns whether a host is this machine. A name is not looked up, since the answer may be another next time."""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost"
    return address.is_loopback or address.is_unspecified
