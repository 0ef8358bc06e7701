"""The command line that both systems' clusters share."""

import argparse
import signal
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NoReturn, TypeVar

from local_cluster.cluster import Cluster, kill, stop
from local_cluster.node import ClusterError
from local_cluster.plan import LISTENER_PORT_OFFSETS, Plan

Kind = TypeVar("Kind", bound=Cluster)

NODE_VERBS = ("kill", "pause", "resume", "stop", "start")
SHAPE_FLAGS = ("brokers", "controllers", "port", "secure")
VERBS_HELP = """\
verbs:
  up            install, build, format and start whatever needs it; return when the cluster serves
  status        show each node's state
  down          stop every node, and keep the data
  kill NODE     SIGKILL; a node is broker-1... or controller-1...
  pause NODE    SIGSTOP
  resume NODE   SIGCONT
  stop NODE     SIGTERM
  start NODE    run it again; a broker whose data/ was emptied returns as a replaced disk
"""


def setting(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not key.strip() or not equals or "\n" in text:
        raise argparse.ArgumentTypeError(f"{text!r} is not KEY=VALUE")
    return key.strip(), value


def make_parser(
    name: str, description: str, default_folder: Path, more_verbs: dict[str, str]
) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=name,
        usage="%(prog)s VERB [NODE] [--dir DIR] [options of up]",
        description=description,
        epilog=VERBS_HELP + "".join(f"  {verb:14}{text}\n" for verb, text in more_verbs.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    verbs = ["up", "status", "down", *NODE_VERBS, *more_verbs]
    parser.add_argument("verb", choices=verbs, metavar="VERB", help="see below")
    parser.add_argument("node", nargs="?", help=argparse.SUPPRESS)
    parser.add_argument(
        "--dir",
        type=lambda text: Path(text).resolve(),
        default=default_folder,
        help="holds NODE/pid, NODE/data/ and NODE/log (default: %(default)s)",
    )
    up = parser.add_argument_group("options of up, which DIR remembers")
    up.add_argument("--brokers", type=int, metavar="N", help=f"default: {Plan.brokers}")
    up.add_argument("--controllers", type=int, metavar="N", help=f"default: {Plan.controllers}")
    up.add_argument(
        "--port", type=int, metavar="P", help=f"broker N listens at P+N-1 (default: {Plan.port})"
    )
    up.add_argument(
        "--set",
        type=setting,
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="a setting for every node; a change restarts a running cluster",
    )
    ports = (f"{name} at P+{offset}+N-1" for name, offset in LISTENER_PORT_OFFSETS.items())
    up.add_argument(
        "--listener",
        choices=LISTENER_PORT_OFFSETS,
        action="append",
        default=[],
        metavar="PROTOCOL",
        help=f"a further listener on each broker, whose keys --set names: {', '.join(ports)}",
    )
    return parser


def parse(parser: argparse.ArgumentParser, arguments: list[str]) -> argparse.Namespace:
    args = parser.parse_intermixed_args(arguments)
    if (args.verb in NODE_VERBS) != (args.node is not None):
        parser.error(f"{args.verb} takes {'no' if args.node else 'a'} node, such as broker-1")
    given = {flag: vars(args).get(flag) for flag in SHAPE_FLAGS}
    args.shape = {flag: value for flag, value in given.items() if value is not None}
    if args.verb != "up" and (args.shape or args.set or args.listener):
        parser.error(f"{args.verb} takes no option but --dir")
    return args


def existing(kind: type[Kind], folder: Path) -> Kind:
    plan = Plan.load(folder)
    if not plan:
        raise ClusterError(f"{folder} holds no cluster: run `up` first")
    return kind(folder, plan)


def up(kind: type[Cluster], args: argparse.Namespace) -> None:
    earlier = Plan.load(args.dir)
    base = earlier or Plan()
    listeners = sorted({*base.listeners, *args.listener})
    plan = replace(base, **args.shape, settings=base.settings | dict(args.set), listeners=listeners)
    plan.check(earlier)
    kind(args.dir, plan).up(kind(args.dir, earlier) if earlier else None)


def run_verb(kind: type[Cluster], args: argparse.Namespace) -> int:
    """Returns the exit status."""
    if args.verb == "up":
        up(kind, args)
        return 0
    if args.verb == "down":
        if Plan.load(args.dir):
            existing(kind, args.dir).down()
        return 0

    cluster = existing(kind, args.dir)
    if args.verb == "status":
        return 0 if cluster.status() else 1

    node = cluster.node(args.node)
    if args.verb == "start":
        cluster.start_one(node)
    elif args.verb == "kill":
        kill([node])
    elif args.verb == "stop":
        stop([node])
    elif node.process():
        node.send(signal.SIGSTOP if args.verb == "pause" else signal.SIGCONT)
    else:
        raise ClusterError(f"{node.name} is not running")
    return 0


def exit_with(main: Callable[[list[str]], int]) -> NoReturn:
    # Unwinding lets a command that is cut short end the nodes that it has started.
    signal.signal(signal.SIGTERM, lambda number, _frame: sys.exit(128 + number))
    try:
        sys.exit(main(sys.argv[1:]))
    except (ClusterError, OSError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
