"""The limits on peers: connections, messages a minute, size, and free disk."""

import os
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from ipaddress import IPv6Address, ip_address, ip_network

from gateway.config import Settings

NO_SPACE = "452 4.3.1 Out of disk space; try again later"
_DISK_SECONDS = 0.05  # for which a look at a disk with plenty of room holds good


@dataclass(frozen=True)
class Peer:
    name: str  # its address; with IPv6 its /64, all of which one host can use
    trusted: bool


class PeerLimits:
    """Each `refuse_` method returns the SMTP reply to give, or None to go on."""

    def __init__(self, settings: Settings, clock: Callable[[], float]) -> None:
        self._settings, self._limits, self._clock = settings, settings.limits, clock
        self.connections: Counter[Peer] = Counter()
        self.closing = False
        self._messages: Counter[Peer] = Counter()
        self._minute = self._free = 0
        self._look_at_disk = 0.0
        self._peer = lru_cache(maxsize=1024)(self._peer_of)

    def peer_at(self, peername: object) -> Peer:
        """A Unix socket counts as loopback. A peer that has hung up already has no name."""
        if peername is None:
            return Peer("", trusted=False)
        return self._peer(peername[0] if isinstance(peername, tuple) else "127.0.0.1")

    def _peer_of(self, host: str) -> Peer:
        address = ip_address(host.partition("%")[0])
        if isinstance(address, IPv6Address) and address.ipv4_mapped:
            address = address.ipv4_mapped
        trusted = any(address in network for network in self._settings.auth.trusted_peers)
        name = ip_network((address, 64), strict=False) if address.version == 6 else address
        return Peer(str(name), trusted)

    def refuse_connection(self, peer: Peer) -> str | None:
        """Count a connection in. Refused or not, it must `leave`."""
        self.connections[peer] += 1
        if self.closing or self.connections.total() > self._limits.connections:
            return "421 4.3.2 Busy; try again shortly"
        if not peer.trusted and self.connections[peer] > self._limits.connections_per_peer:
            return "421 4.7.0 Too many connections from your address"
        return None

    def leave(self, peer: Peer) -> None:
        self.connections[peer] -= 1
        if not self.connections[peer]:
            del self.connections[peer]

    def refuse_mail(self, peer: Peer, declared_size: int) -> str | None:
        if not peer.trusted:
            if (minute := int(self._clock() // 60)) != self._minute:
                self._minute, self._messages = minute, Counter()
            if self._messages[peer] >= self._limits.messages_per_minute:
                return "450 4.7.1 Too many messages from your address; try again in a minute"
            self._messages[peer] += 1
        return self.refuse_size(declared_size, declared_size)

    def refuse_size(self, size: int, unwritten: int) -> str | None:
        if size > self._limits.message_bytes:
            return f"552 5.3.4 The largest mail taken here is {self._limits.message_bytes} bytes"
        self._free -= unwritten
        if self._free < 2 * self._limits.free_bytes or time.monotonic() > self._look_at_disk:
            disk = os.statvfs(self._settings.archive.data_dir)
            self._free = disk.f_bavail * disk.f_frsize - unwritten
            self._look_at_disk = time.monotonic() + _DISK_SECONDS
        return NO_SPACE if self._free < self._limits.free_bytes else None
