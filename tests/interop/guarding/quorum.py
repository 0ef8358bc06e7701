"""`ballast metadata dump`, and the replacement of a controller as the manual gives it."""

import re
import shutil
from functools import partial

from tests.interop.guarding.command import await_status
from tests.interop.guarding.programs import ballast, expect_in, finish
from tests.interop.stage import PATIENCE_SECONDS, expect, step

PARTITIONS = 1200  # More than fit in one page of a dump.


def check_dump(stage):
    patient = partial(ballast, stage, "--timeout", PATIENCE_SECONDS)
    patient("topic", "create", "dumped", "--partitions", PARTITIONS, "--replication-factor", 1)
    dump = patient("metadata", "dump")
    expect_in(dump, "Controller epoch:", "Revision:", "broker/3 version=", 'name="dumped"')

    key = re.search(r'^(\S+) .*name="dumped"', dump, re.MULTILINE)[1]
    rows = patient("metadata", "dump", f"{key}/").splitlines()
    indexes = [int(found[1]) for row in rows if (found := re.search(r" index=(\d+) ", row))]
    expect(sorted(indexes) == list(range(PARTITIONS)), f"the dump has the partitions {indexes}")
    patient("topic", "delete", "dumped")

    bare = [stage.build / "ballast", "metadata", "dump"]
    finish(bare, status=2, complaint="--controller-settings is required")


def check_replacement(stage):
    controller = partial(ballast, stage, "--timeout", PATIENCE_SECONDS, "controller")
    lost = stage.cluster.with_role("controller")[1]
    stage.control("kill", lost.name)
    shutil.rmtree(lost.data)
    ballast(
        stage, "format", "--cluster-file", stage.cluster.folder / "cluster-file", lost.settings_file
    )
    stage.control("start", lost.name)
    await_status(stage, [], 0, "degraded", "unreachable", "non-voter")

    controller("add", 2, status=1, complaint="`ballast controller remove 2` first")
    expect_in(controller("remove", 2), "Removed controller 2", "Voters: 1,3")
    expect_in(controller("remove", 2), "nothing changed")
    expect_in(controller("add", 2), "Added controller 2", "Voters: 1,2,3")
    expect_in(controller("add", 2), "a voter already")
    controller("add", "two", status=2, complaint="not a controller's node.id")
    ballast(stage, "controller", "add", 9, "--timeout", 1, status=3, complaint="controller 9")
    await_status(stage, [], 0, "healthy")


def check_quorum(stage):
    with step("ballast metadata dump shows every key, page by page"):
        check_dump(stage)
    with step("a controller that lost its disk is removed and added again"):
        check_replacement(stage)
