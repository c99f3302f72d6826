"""Judging addresses, as a pure function. Nothing here connects to any of them."""

from ipaddress import ip_address

import pytest

from yourcall import Invalid
from yourcall.browser.network import Reach

PRIVATE = """0.0.0.0 127.0.0.1 10.1.2.3 172.16.0.1 192.168.1.1 169.254.169.254 100.100.100.200
224.0.0.1 255.255.255.255 :: ::1 fe80::1 fd00:ec2::254 fec0::1 ff02::1 ::ffff:10.0.0.1 ::10.0.0.1
64:ff9b::7f00:1 2002:c0a8:101::"""


def test_only_public_addresses_are_in_reach_by_default():
    def allows(address):
        return Reach([]).allows("site.example", 443, ip_address(address))

    assert [*filter(allows, PRIVATE.split())] == []
    assert all(map(allows, ["93.184.215.14", "2606:4700::1", "64:ff9b::5db8:d70e"]))


def test_settings_name_the_private_addresses_that_are():
    reach = Reach(["Wiki.Corp", "localhost:3000", "10.1.0.0/16", "[::1]:8080"])
    for host, port, address, is_allowed in [
        ("wiki.corp", 80, "192.168.0.9", True),
        ("evil-wiki.corp", 80, "192.168.0.9", False),
        ("localhost", 3000, "127.0.0.1", True),
        ("localhost", 8642, "127.0.0.1", False),
        ("any.example", 22, "10.1.200.3", True),
        ("any.example", 22, "10.2.0.1", False),
        ("::1", 8080, "::1", True),
    ]:
        assert reach.allows(host, port, ip_address(address)) is is_allowed, host
    with pytest.raises(Invalid, match="YOURCALL_BROWSER_ALLOW"):
        Reach(["https://wiki.corp/"])
