"""Real Sentinel and Cluster set-ups on loopback, whose servers can be killed and frozen."""

import signal
import socket
import subprocess

from redis import RedisError
from redis.asyncio import Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from gateway.store_program import store_program
from tests.support.waiting import eventually

_DURABLE = "appendonly yes\nappendfsync always\nsave ''\nrepl-diskless-sync-delay 0\n"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Node:
    def __init__(self, folder, config, *flags, password=None):
        self.port, self._flags, self._password = free_port(), flags, password
        self._folder = folder / str(self.port)
        self._folder.mkdir(parents=True)
        guard = f"requirepass {password}\n" if password else ""
        (self._folder / "conf").write_text(f"bind 127.0.0.1\nport {self.port}\n{guard}{config}\n")
        self.start()

    def start(self):
        command = [store_program(print), self._folder / "conf", *self._flags]
        self._process = subprocess.Popen(command, cwd=self._folder, stdout=subprocess.DEVNULL)

    def kill(self):
        self._process.kill()
        self._process.wait()

    def freeze(self):
        """Like a machine that has lost its network: no connection is told of it."""
        self._process.send_signal(signal.SIGSTOP)

    async def ask(self, *command):
        """None if it does not answer, or refuses."""
        options = {"socket_timeout": 1, "retry": Retry(NoBackoff(), 0), "protocol": 2}
        async with Redis(
            port=self.port, password=self._password, decode_responses=True, **options
        ) as client:
            try:
                return await client.execute_command(*command)
            except RedisError:
                return None

    async def says(self, **wanted):
        return wanted.items() <= (await self.ask("INFO") or {}).items()


class Topology:
    def __init__(self, folder):
        self._folder, self._nodes = folder, []

    async def __aenter__(self):
        try:
            self.url = await self._set_up()
        except BaseException:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *_):
        for node in self._nodes:
            node.kill()

    def _launch(self, config, *flags, password=None):
        self._nodes.append(Node(self._folder, config, *flags, password=password))
        return self._nodes[-1]


class Sentinels(Topology):
    """A primary, its replica, and three sentinels."""

    def __init__(self, folder, down_after_ms=2000):
        super().__init__(folder)
        self._down_after_ms = down_after_ms

    async def _set_up(self):
        first = self._launch(f"{_DURABLE}masterauth p@ss", password="p@ss")
        follows = f"{_DURABLE}masterauth p@ss\nreplicaof 127.0.0.1 {first.port}"
        self.servers = [first, self._launch(follows, password="p@ss")]
        await eventually(lambda: first.says(connected_slaves=1))
        watching = (
            f"sentinel monitor care 127.0.0.1 {first.port} 2\nsentinel auth-pass care p@ss\n"
            f"sentinel down-after-milliseconds care {self._down_after_ms}\n"
            "sentinel failover-timeout care 4000"
        )
        self.sentinels = [self._launch(watching, "--sentinel", password="w@tch") for _ in range(3)]
        await eventually(self.primary)
        hosts = ",".join(f"127.0.0.1:{each.port}" for each in self.sentinels)
        return f"redis+sentinel://:p%40ss@{hosts}/care?sentinel_password=w%40tch"

    async def primary(self):
        found = await self.sentinels[-1].ask("SENTINEL", "GET-MASTER-ADDR-BY-NAME", "care")
        return found and next(each for each in self.servers if each.port == int(found[1]))

    async def can_fail_over(self):
        primary = await self.primary()
        (replica,) = (each for each in self.servers if each is not primary)
        views = [await each.ask("SENTINEL", "CKQUORUM", "care") for each in self.sentinels]
        met = all(view and "3 usable" in view for view in views)
        return met and await replica.says(master_link_status="up")

    async def fail_over(self, strike):
        """`strike` is given the primary. Returns once another has taken its place."""
        await eventually(self.can_fail_over, 60)
        strike(old := await self.primary())

        async def replaced():
            return await self.primary() not in (None, old)

        await eventually(replaced, 60)
        return old


class Cluster(Topology):
    """Three primaries, so that a command across slots or servers cannot pass."""

    async def _set_up(self):
        buses = [free_port() for _ in range(3)]
        config = f"{_DURABLE}cluster-enabled yes\ncluster-announce-ip 127.0.0.1\ncluster-port "
        self.servers = [self._launch(f"{config}{bus}") for bus in buses]
        slots = [(0, 5460), (5461, 10922), (10923, 16383)]
        for epoch, (node, bus, span) in enumerate(zip(self.servers, buses, slots, strict=True), 1):
            await eventually(lambda node=node: node.ask("PING"))
            await node.ask("CLUSTER", "ADDSLOTSRANGE", *span)
            await node.ask("CLUSTER", "SET-CONFIG-EPOCH", epoch)
            for other in self.servers[: epoch - 1]:
                await other.ask("CLUSTER", "MEET", "127.0.0.1", node.port, bus)
        await eventually(self._is_whole)
        return f"redis+cluster://127.0.0.1:{self.servers[0].port}"

    async def _is_whole(self):
        states = [await node.ask("CLUSTER", "INFO") for node in self.servers]
        return all(state and "cluster_state:ok" in state for state in states)
