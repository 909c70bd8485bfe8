"""This replica's figures, for Prometheus. docs/performance.md lists them."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, PROCESS_COLLECTOR, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from gateway.api.operations import Operation
from gateway.api.requests import gateway_of
from gateway.service import Gateway

routes = web.RouteTableDef()


@routes.get("/metrics")
@Operation("Give this replica's figures, for Prometheus", media=("text/plain",))
async def metrics(request: web.Request) -> web.Response:
    gateway = gateway_of(request)
    figures = _Figures(gateway, await gateway.records.journal.backlog())
    return web.Response(
        body=generate_latest(figures), headers={"Content-Type": CONTENT_TYPE_LATEST}
    )


@dataclass
class _Figures(Collector):
    gateway: Gateway
    spooled: int

    def collect(self) -> Iterator[Metric]:
        records = self.gateway.records
        load, alerts = records.load, records.desk.gravest_first()
        yield from PROCESS_COLLECTOR.collect()
        yield from records.latency.histogram.collect()
        yield _by("channel", "conversations", "Under way", load.live)
        untaken = Counter(alert.level for alert in alerts if alert.state == "open")
        levels = {level: untaken[level] for level in ("emergency", "welfare", "concern")}
        yield _by("level", "open_alerts", "That nobody has taken", levels)
        for name, meaning, value in (
            ("most_calls", "That this replica will hold", load.most_calls),
            ("loop_lag_seconds", "How late the event loop runs, on average", load.lag),
            ("shedding", "1 while the optional layers are left out", load.is_strained),
            ("deferred_calls", "Waiting for room to be dialled", self.gateway.dialler.deferred),
            ("spooled_writes", "Waiting on disk for the store", self.spooled),
            ("failing_layers", "Of screening", len(records.screener.failing)),
        ):
            yield GaugeMetricFamily(f"kinline_{name}", meaning, value)
        yield CounterMetricFamily("kinline_calls_turned_away", "Inbound", load.turned_away)


def _by(label: str, name: str, meaning: str, values: dict[str, int]) -> Metric:
    family = GaugeMetricFamily(f"kinline_{name}", meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family
