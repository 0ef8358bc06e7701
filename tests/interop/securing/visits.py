"""Every client comes in by every way, and is turned away as Kafka would turn it away."""

import contextlib
import secrets
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

from tests.interop.securing.visitors import (
    VISITORS,
    Java,
    KafkaPython,
    PinnedKafkaPython,
    kafkas_reason,
)
from tests.interop.securing.ways import BRIEF
from tests.interop.stage import expect, step

READ_ONLY_TOPIC = "notices"


def with_each_visitor(stage, plan):
    """`plan` yields a visitor's jobs. Most of a job's time is spent waiting."""
    with contextlib.ExitStack() as stack:
        jobs = []
        for kind in VISITORS:
            pool = stack.enter_context(ThreadPoolExecutor(kind.visits_at_once))
            jobs += [pool.submit(job) for job in plan(kind(stage))]
        for job in jobs:
            job.result()


def check_commit(stage, group):
    rows = [line.split() for line in stage.ballast("group", "describe", group).splitlines()]
    offsets = [row[2] for row in rows if row and row[0].endswith(".records")]
    expect(set(offsets) - {"-", "0"}, f"{group} has committed nothing: {offsets}")


def visit(visitor, way, name):
    group = way.own(name)
    visitor.echo(way, way.topic, group)
    check_commit(visitor.stage, group)


def visits(visitor):
    for way in visitor.stage.ways.values():
        if visitor.supports(way) and way.listener is not BRIEF:
            yield partial(visit, visitor, way, visitor.name)
    if isinstance(visitor, KafkaPython):
        pinned = PinnedKafkaPython(visitor.stage)
        yield partial(visit, pinned, visitor.stage.ways["scram-256"], "pinned")


def refusals(visitor):
    stage = visitor.stage
    for name in ("plain", "scram-512", "bearer"):
        way = stage.ways[name]
        wrong = secrets.token_hex(12) if way.has_password else stage.issuer.token(name, "others")
        stage.secrets.add(wrong)
        refusal = visitor.login_refusal if way.has_password else visitor.token_refusal
        words = refusal.format(reason=kafkas_reason(way))
        impostor = replace(way, secret=wrong)
        yield partial(visitor.expect_refusal, impostor, way.topic, way.own("refused"), words)

    way = stage.ways["mutual-13"]
    refused = partial(visitor.expect_refusal, way)
    yield partial(refused, READ_ONLY_TOPIC, way.own("refused"), visitor.topic_refusal)
    yield partial(refused, way.topic, "strangers", visitor.group_refusal)


def check_transactions(stage):
    """The user has Write and Read on its topic, and Read on its group."""
    java, way = Java(stage), stage.ways["scram-512"]
    group = way.own("transacting")
    settings = ("transactional.id=till", "isolation.level=read_committed")
    java.expect_refusal(way, way.topic, group, "TransactionalIdAuthorizationException", *settings)
    stage.ballast("acl", "allow", way.user, "write", "--transactional-id=till")
    stage.await_agreement()
    java.echo(way, way.topic, group, *settings)
    check_commit(stage, group)


def check_visits(stage):
    with step("each client produces and consumes by each kind of TLS and login"):
        with_each_visitor(stage, visits)
    with step("each gives its usual error for a wrong password, token, topic or group"):
        stage.ballast("acl", "allow", "*", "read", f"--topic={READ_ONLY_TOPIC}")
        stage.create_topics(READ_ONLY_TOPIC)
        with_each_visitor(stage, refusals)
    with step("a transactional producer needs only Write on its id besides"):
        check_transactions(stage)
