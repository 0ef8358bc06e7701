"""The drills exactly-once and kill-transaction. scripts/drill checks the arguments."""

import argparse
import time
from random import Random

from local_cluster.command_line import exit_with
from tests.drills.exactly_once import faults
from tests.drills.exactly_once.applications import APPLICATIONS, Librdkafka
from tests.drills.exactly_once.verdict import judge
from tests.drills.exactly_once.workload import Workload
from tests.interop.stage import Stage

SETTINGS = (
    f"broker.session.timeout.ms={faults.BROKER_SESSION_SECONDS * 1000}",
    "group.min.session.timeout.ms=1000",
    "group.initial.rebalance.delay.ms=300",
)


def drill(kind, round_of_faults, args):
    print(f"{kind.name}:", flush=True)
    random = Random(args.seed)
    with (
        Stage(*SETTINGS, *args.set) as stage,
        Workload(stage, kind(stage), Random(args.seed)) as workload,
    ):
        workload.start()
        workload.await_work()
        striker = faults.Faults(workload, random)
        deadline = time.monotonic() + args.seconds
        while not striker.count or time.monotonic() < deadline:
            for fault in random.sample(round_of_faults, len(round_of_faults)):
                striker.strike(fault)
        workload.end_input()
        judge(workload)
    print(f"{kind.name} passed, through {striker.count} faults in open transactions", flush=True)


def main(arguments):
    parser = argparse.ArgumentParser()
    parser.add_argument("name")
    parser.add_argument("--set", action="append", default=[])
    parser.add_argument("--seconds", type=int)
    parser.add_argument("--seed", type=int)
    parser.add_argument("--only")
    args = parser.parse_args(arguments)
    if args.name == "kill-transaction":
        drill(Librdkafka, faults.FEW, args)
    else:
        for name in [args.only] if args.only else APPLICATIONS:
            drill(APPLICATIONS[name], faults.ALL, args)
    return 0


if __name__ == "__main__":
    exit_with(main)
