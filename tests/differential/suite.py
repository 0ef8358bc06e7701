"""Sends the same requests to Ballast and to Kafka 4, at every version that Ballast advertises.

It fails on any difference that is not declared in tests/differential/differences.py and listed in
the manual. It starts each cluster that it is not given. One that is given must have the
brokers 1, 2 and 3 on default settings; the topics and groups made there are deleted at the end.
"""

import argparse
import contextlib
import importlib
import secrets
import tempfile
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from local_cluster.cluster import CHECKOUT
from local_cluster.command_line import exit_with
from local_cluster.node import ClusterError
from local_cluster.plan import HOST
from tests.differential.cases.configs import GROUP
from tests.differential.codec import LayoutError
from tests.differential.comparison import Discrepancy, compare
from tests.differential.differences import DIFFERENCES, unlisted_subjects
from tests.differential.scene import CASES, TIMEOUT_MS, Case, Scene, errors_in
from tests.differential.side import APIS, Side
from tests.interop.stage import Stage, on_free_ports, run

# Most of a case's time is spent waiting, as for a group's first rebalance.
THREADS = 12
SHOWN_CHARACTERS = 200


@dataclass(frozen=True)
class Trial:
    case: Case
    version: int
    number: int


class Tally:
    def __init__(self):
        self.counts = Counter()
        self.met = set()
        self.faults = defaultdict(list)

    def fault(self, text, version=None):
        self.faults[text] += [] if version is None else [version]

    def judge(self, trial, ours, theirs):
        failures = [each for each in (ours, theirs) if isinstance(each, str)]
        if not failures and not (
            ours.transcript and ours.transcript.keys() == theirs.transcript.keys()
        ):
            failures = ["it kept no answers, or other ones on each side"]
        for failure in failures:
            self.fault(f"{trial.case.api}, case {trial.case.name}: {failure}", trial.version)
        for label, answer in {} if failures else ours.transcript.items():
            found = compare(answer, theirs.transcript[label], ours.version == theirs.version)
            discrepancies = [Discrepancy(f"{trial.case.api}: {label}", *each) for each in found]
            self.counts.update(
                answers=1, errors=bool(errors_in(answer)), unlike=bool(discrepancies)
            )
            for discrepancy in discrepancies:
                self._explain(discrepancy, trial.version)

    def _explain(self, discrepancy, version):
        if rule := next((each for each in DIFFERENCES if each.covers(discrepancy)), None):
            self.met.add(rule)
            return
        ours, theirs = (
            repr(x)[:SHOWN_CHARACTERS] for x in (discrepancy.ballast, discrepancy.kafka)
        )
        self.fault(f"{discrepancy.check}: {discrepancy.path} is {ours}, in Kafka {theirs}", version)


def plan_trials(ballast, kafka, only, tally):
    for path in sorted((Path(__file__).parent / "cases").glob("*.py")):
        importlib.import_module(f"tests.differential.cases.{path.stem}")
    by_key = {api.key: api for api in APIS.values()}
    trials = []
    for key, versions in sorted(ballast.advertised.items()):
        title = by_key[key].title
        if key not in kafka.advertised:
            tally.fault(f"{title}: Kafka does not advertise it")
        elif not only or title in only:
            for version in versions:
                cases = [each for each in CASES if each.api == title and version in each.versions]
                trials += [Trial(each, version, len(trials) + i) for i, each in enumerate(cases)]
                if not cases:
                    tally.fault(f"{title}: there is no case", version)
    return trials


def play(side, trial, prefix):
    """The scene, or else why it could not be played to its end."""
    scene = Scene(side, APIS[trial.case.api], trial.version, prefix, f"{trial.number}-")
    try:
        trial.case.play(scene)
    except (ClusterError, LayoutError, LookupError, OSError) as error:
        reached = [*scene.transcript][-1:]
        return f"on {side.name}, after {reached or 'the start'}: {type(error).__name__}: {error}"
    return scene


def clean_up(side, prefix):
    scene = Scene(side, APIS["Metadata"], 0, prefix, "")
    topics = [each for each in scene.ask("Metadata")["topics"] if each["name"].startswith(prefix)]
    names = [{"name": each["name"]} for each in topics]
    scene.ask("DeleteTopics", topics=names, timeout_ms=TIMEOUT_MS)
    resources = scene.ask("ListConfigResources", resource_types=[GROUP])["config_resources"]
    own = [each for each in resources if each["resource_name"].startswith(prefix)]
    scene.ask("AlterConfigs", resources=own)
    for broker_id in side.brokers:
        groups = [each["group_id"] for each in scene.ask("ListGroups", to=broker_id)["groups"]]
        own = [each for each in groups if each.startswith(prefix)]
        scene.ask("DeleteGroups", to=broker_id, groups_names=own)


def run_trials(sides, trials, tally):
    prefix = f"differential-{secrets.token_hex(4)}-"
    try:
        for is_alone in (False, True):
            with ThreadPoolExecutor(1 if is_alone else THREADS) as pool:
                plays = {
                    trial: [pool.submit(play, side, trial, prefix) for side in sides]
                    for trial in trials
                    if trial.case.is_alone == is_alone
                }
                for trial, futures in plays.items():
                    tally.judge(trial, *(each.result() for each in futures))
    finally:
        for side in sides:
            clean_up(side, prefix)


def check_declarations(trials, tally):
    for subject in unlisted_subjects():
        tally.fault(f'the manual does not list "{subject}"')
    tried = {trial.case.api for trial in trials}
    for rule in DIFFERENCES:
        if rule not in tally.met and rule.apis <= tried:
            tally.fault(f'"{rule.subject}" is declared for {rule.check}, and was not met')


def report(trials, tally):
    for text, versions in tally.faults.items():
        print(f"FAULT {text}" + (f" (versions {','.join(map(str, versions))})" if versions else ""))
    cases = {trial.case for trial in trials}
    counts = tally.counts
    print(
        f"{len({each.api for each in cases})} APIs in "
        f"{len({(trial.case.api, trial.version) for trial in trials})} versions; "
        f"{len(cases)} cases, run {len(trials)} times on each side.\n"
        f"{counts['answers']} answers were compared, {counts['errors']} of them with errors. "
        f"{counts['unlike']} differ.\n"
        f"{len({rule.subject for rule in tally.met})} deliberate differences were met, "
        f"and {len(tally.faults)} faults."
    )


def start_kafka(stack):
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ballast-kafka-")))
    port = on_free_ports(folder).plan.port
    command = [CHECKOUT / "scripts/kafka/cluster", "--dir", folder / "cluster"]
    run([*command, "up", "--port", str(port)], timeout=None)
    stack.callback(run, [*command, "down"])
    return HOST, port


def address(text):
    host, _, port = text.rpartition(":")
    return host.strip("[]"), int(port)


def main(arguments):
    parser = argparse.ArgumentParser("tests/differential/run", description=__doc__)
    parser.add_argument("apis", nargs="*", metavar="API", help="only these, such as JoinGroup")
    for name in ("--ballast", "--kafka"):
        parser.add_argument(name, type=address, metavar="HOST:PORT", help="a running broker")
    options = parser.parse_args(arguments)
    if unknown := set(options.apis) - APIS.keys():
        parser.error(f"there is no API {min(unknown)}")

    tally = Tally()
    with contextlib.ExitStack() as stack:
        ours = options.ballast or (HOST, stack.enter_context(Stage()).cluster.plan.port)
        sides = Side("Ballast", ours), Side("Kafka", options.kafka or start_kafka(stack))
        trials = plan_trials(*sides, options.apis, tally)
        run_trials(sides, trials, tally)
    check_declarations(trials, tally)
    report(trials, tally)
    return 1 if tally.faults or not trials else 0


if __name__ == "__main__":
    exit_with(main)
