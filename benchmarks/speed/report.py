"""The results as Markdown: the targets, then every load that they rest on."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from math import inf, isfinite

from benchmarks.speed.figures import Account, Chats, Effort, Load, Results, Soak, Spread

Row = list[str]

_FLAT_KIB = 2  # a call. Less than this cannot be told from the allocator's own drift
_LATE_MS = 20  # a whole frame


def markdown(results: Results) -> str:
    setting = results.setting
    head = ["Same run", f"Pipecat {setting['pipecat']}", "Kinline", "Pipecat / Kinline", "Target"]
    loads = [
        *("Part", "Calls", "Outcomes", "Unanswered", "Reply p50 / p95 / p99, ms"),
        *("Requests to the stand-ins", "Cores: server / generator / stand-ins / stolen"),
        "Generator late, p99",
    ]
    blocks = [
        f"`{setting['command']}`, {setting['date']}. {setting['hardware']}, shared with the load "
        f"generator and the stand-ins. Python {setting['python']}.",
        _table([*head, "Met"], _targets(results)),
        "Reply times run from the end of the caller's speech, so they include the wait. A working "
        "load is the largest that passed. Requests can exceed turns, since a reply that was "
        "prepared early may be dropped.",
        _table(loads, _loads(results)),
        *(f"Unfinished: {fault}." for fault in results.faults),
    ]
    return "\n\n".join(blocks) + "\n"


def describe(load: Load) -> str:
    return (
        f"{load.calls} calls: {_outcomes(load.account)}; {_unanswered(load.account.reply)} "
        f"unanswered; p95 {_ms(load.beyond_wait_ms)} beyond the wait; {load.steady_cpu_ms:.1f} ms "
        f"of CPU a call-second; generator late by {_lateness(load.effort)}"
    )


def _targets(results: Results) -> Iterator[Row]:
    if ladders := {system: loads for system, loads in results.ladder.items() if loads}:
        yield from _from_the_ladders(ladders)
    if results.soak:
        yield _soak(results.soak)
    if results.slow_models:
        yield _compare(
            "Reply after an 800 ms wait, p95, when each of the three models takes 200 ms",
            results.slow_models,
            lambda load: load.account.reply.p95,
            lambda load: _ms(load.account.reply.p95),
            "400 ms sooner than Pipecat",
            lambda ours, theirs: None if theirs is None else ours <= theirs - 400,
        )
    if load := results.local:
        yield [
            *("Wholly local speech, default wait: p95 reply beyond the wait", ""),
            *(f"{_ms(load.beyond_wait_ms)} with {load.calls} calls", "", "300 ms with 4 calls"),
            _met(load.calls >= 4 and load.is_within(300)),
        ]
    if results.chat:
        yield _chat(results.chat)


def _from_the_ladders(ladders: Mapping[str, list[Load]]) -> Iterator[Row]:
    """A system that passed no rung is shown at its first."""
    working = {
        system: next((load for load in reversed(loads) if load.is_within()), loads[0])
        for system, loads in ladders.items()
    }
    tops = [loads[-1] for loads in ladders.values()]
    yield _compare(
        "CPU a call-second, ring to wrap-up, each at its working load",
        working,
        lambda load: load.cpu_ms,
        lambda load: (
            f"{load.cpu_ms:.1f} ms ({load.steady_cpu_ms:.1f} in mid-call) with {load.calls} calls"
        ),
        "a tenth of Pipecat's; aim for a twentieth",
        lambda ours, theirs: None if theirs is None else ours <= theirs / 10,
    )
    yield _compare(
        "Calls on one process with no unanswered turn and p95 reply within 200 ms of the wait",
        working,
        lambda load: load.calls * load.is_within(),
        lambda load: (
            f"{load.calls}{' or more' * (load in tops)}"
            if load.is_within()
            else f"fewer than {load.calls}"
        ),
        "150",
        lambda ours, _: ours >= 150,
    )
    yield _compare(
        "Memory a call",
        working,
        lambda load: load.mib_a_call,
        lambda load: f"{load.mib_a_call:.2f} MiB, over {load.idle_mib:.0f} MiB idle",
        "0.5 MiB",
        lambda ours, _: ours <= 0.5,
    )
    yield _compare(
        "Barge-in, p95",
        working,
        lambda load: load.account.barge_in.p95,
        lambda load: f"{_ms(load.account.barge_in.p95)}, of {load.account.barge_in.count}",
        "300 ms",
        lambda ours, _: ours <= 300,
    )


def _compare(
    title: str,
    loads: Mapping[str, Load],
    figure: Callable[[Load], float],
    show: Callable[[Load], str],
    target: str,
    meets: Callable[[float, float | None], bool | None],
) -> Row:
    """An overloaded server skips work, so a load that lost anything proves nothing."""
    cells = {
        system: show(load) + ("" if load.account.is_whole else " (overloaded)")
        for system, load in loads.items()
    }
    sound = {system: figure(load) for system, load in loads.items() if load.account.is_whole}
    ours, theirs = sound.get("kinline"), sound.get("pipecat")
    ratio = f"{theirs / ours:.3g}" if ours and theirs and 0 < theirs / ours < inf else ""
    met = _met(ours is not None and meets(ours, theirs)) if "kinline" in loads else ""
    return [title, cells.get("pipecat", ""), cells.get("kinline", ""), ratio, target, met]


def _soak(soak: Soak) -> Row:
    return [
        *(f"Memory growth over the second half of {soak.calls:,} short calls", ""),
        f"{soak.growth_kib:.1f} KiB a call; the store keeps {soak.store_kib:.0f} KiB a call",
        *("", f"flat after 2,000 calls (under {_FLAT_KIB} KiB a call)"),
        _met(soak.calls >= 2000 and soak.account.is_whole and soak.growth_kib < _FLAT_KIB),
    ]


def _chat(rungs: list[Chats]) -> Row:
    chats = next((each for each in reversed(rungs) if each.is_within()), rungs[0])
    reply = chats.reply
    return [
        *("Text chat by rules and n-grams", ""),
        f"{chats.still_open:,} sockets, {chats.turns_a_second:g} turns a second, "
        f"p99 {_ms(reply.p99)}",
        *("", "5,000 sockets, 500 turns a second, p99 100 ms"),
        _met(chats.still_open >= 5000 and chats.turns_a_second >= 500 and chats.is_within()),
    ]


def _loads(results: Results) -> Iterator[Row]:
    named: list[tuple[str, Load | Soak | None]] = [
        *((f"ladder, {name}", load) for name, loads in results.ladder.items() for load in loads),
        *((f"slow-models, {name}", load) for name, load in results.slow_models.items()),
        ("local", results.local),
        ("soak", results.soak),
    ]
    for name, load in named:
        if load:
            account = load.account
            work = _work(account.reply, _counts(account.requests), load.effort)
            yield [name, str(load.calls), _outcomes(account), *work]
    for chats in results.chat:
        work = _work(chats.reply, "", chats.effort)
        name = f"chat, {chats.turns_a_second:g} a second"
        yield [name, str(chats.sockets), f"{chats.still_open} stayed open", *work]


def _work(reply: Spread, requests: str, effort: Effort) -> Row:
    times = (_ms(each).removesuffix(" ms") for each in (reply.p50, reply.p95, reply.p99))
    used = effort.server_cores, effort.generator_cores, effort.stand_in_cores, effort.stolen_cores
    cores = " / ".join(f"{each:.2f}" for each in used)
    return [_unanswered(reply), " / ".join(times), requests, cores, _lateness(effort)]


def _outcomes(account: Account) -> str:
    logged = {} if account.logged is None else {"logged": account.logged}
    return _counts({"completed": 0, "refused": 0, "forwarded": 0} | account.outcomes | logged)


def _unanswered(reply: Spread) -> str:
    return f"{reply.missing} of {reply.count}"


def _lateness(effort: Effort) -> str:
    late = effort.generator_late.p99
    return _ms(late) + (" **(generator overloaded)**" if late > _LATE_MS else "")


def _counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count} {name}" for name, count in counts.items())


def _ms(ms: float) -> str:
    return f"{ms:,.0f} ms" if isfinite(ms) else "never"


def _met(met: bool | None) -> str:
    return {True: "yes", False: "**no**", None: ""}[met]


def _table(head: Row, rows: Iterable[Row]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [head, ["---"] * len(head), *rows])
