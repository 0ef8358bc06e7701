"""Settings and data folders that the daemons and `ballast format` must refuse."""

import contextlib
import re
from concurrent.futures import ThreadPoolExecutor

from tests.interop.guarding.frames import connect
from tests.interop.guarding.programs import attempt, await_serving, ballast, expect_in, finish
from tests.interop.stage import await_equal, expect, step


def snapshot(folder):
    return {
        path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes())
        for path in (folder, *folder.rglob("*"))
    }


def vary(stage, node, name, data=None, more=""):
    """Writes a copy of the node's settings, with another data folder or more lines."""
    text = node.settings_file.read_text()
    if data:
        text = re.sub(r"(?m)^log\.dirs=.*$", lambda _: f"log.dirs={data}", text)
    path = stage.folder / f"{name}.properties"
    path.write_text(text + more)
    return path


def daemon(stage, node, settings, complaint):
    finish([stage.build / f"{node.role}d", settings], 1, complaint)


def refuse_format(stage, cluster_file, *settings, complaint):
    ballast(
        stage, "format", "--cluster-file", cluster_file, *settings, status=1, complaint=complaint
    )


def one_of_each_role(stage):
    return [stage.cluster.node("broker-3"), stage.cluster.node("controller-3")]


def check_settings(stage):
    with step("a bad setting is named with its file, its line and the nearest known name"):
        for node in one_of_each_role(stage):
            path = vary(stage, node, "misspelt", more="\r\nlog.retention.huors = 1\r\n")
            line = len(path.read_text().splitlines())
            complaint = (
                f'{path}:{line}: unknown setting "log.retention.huors";'
                " the nearest known name is log.retention.hours"
            )
            daemon(stage, node, path, complaint)
            refuse_format(stage, stage.folder / "unused", path, complaint=complaint)
            daemon(stage, node, stage.folder / "absent", "absent: No such file")
        broker, controller = one_of_each_role(stage)
        daemon(stage, broker, controller.settings_file, "it is for controllerd")


def check_in_use(stage, node):
    cluster_file = stage.cluster.folder / "cluster-file"
    stage.control("pause", node.name)
    await_equal("being paused", lambda: node.process().is_paused, True)
    before = snapshot(node.data)
    daemon(stage, node, node.settings_file, "is in use")
    refuse_format(stage, cluster_file, node.settings_file, complaint="is in use")
    expect(snapshot(node.data) == before, f"{node.data} was changed")
    stage.control("resume", node.name)


def check_foreign(stage, node):
    data = stage.folder / f"foreign-{node.role}"
    settings = vary(stage, node, "foreign", data)
    daemon(stage, node, settings, "run `ballast format`")
    expect(not data.exists(), f"{data} was created")
    ballast(stage, "format", "--cluster-file", stage.folder / "other", "--brokers", 3, settings)

    before = snapshot(data)
    daemon(stage, node, settings, "belongs to another cluster")
    refuse_format(
        stage, stage.cluster.folder / "cluster-file", settings, complaint="another cluster"
    )
    expect(snapshot(data) == before, f"{data} was changed")


def check_foreign_while_nobody_can_tell(stage, broker):
    settings = vary(stage, broker, "foreign", stage.folder / "foreign-broker")
    controllers = stage.cluster.with_role("controller")
    stage.control("stop", broker.name)
    for controller in controllers:
        stage.control("stop", controller.name)
    with ThreadPoolExecutor() as background:
        refusal = background.submit(attempt, [stage.build / "brokerd", settings])
        await_equal("listening", lambda: accepts(broker.ports[0]), True)
        for controller in controllers:
            stage.control("start", controller.name)
        done = refusal.result()
    expect(done.returncode == 1 and "another cluster" in done.stderr.splitlines()[-1], f"{done}")
    stage.control("up")


def accepts(port):
    with contextlib.suppress(ConnectionError), connect(port):
        return True
    return False


def check_format(stage):
    broker, controller = one_of_each_role(stage)
    cluster_file = stage.folder / "new"
    clean, taken = stage.folder / "clean", stage.folder / "taken"
    files = [vary(stage, broker, "clean", clean), vary(stage, controller, "taken", taken)]
    taken.mkdir()
    (taken / "notes").touch()
    refuse_format(stage, cluster_file, *files, complaint="it holds notes")
    refuse_format(stage, cluster_file, files[0], files[0], complaint="the same role and node.id")
    refuse_format(stage, files[0], files[0], complaint="is not a cluster file")
    expect(not clean.exists() and not cluster_file.exists(), "a refused format wrote something")

    (taken / "notes").unlink()
    expect_in(ballast(stage, "format", "--cluster-file", cluster_file, *files), "of 1 broker")
    for secret in (cluster_file, clean / "cluster.secret"):
        expect(secret.stat().st_mode & 0o077 == 0, f"others can read {secret}")
    before = snapshot(clean)
    expect_in(ballast(stage, "format", "--cluster-file", cluster_file, *files), "already")
    refuse_format(stage, cluster_file, "--brokers", 2, *files, complaint="cannot change")
    expect(snapshot(clean) == before, "formatting again changed the folder")


def check_folders(stage):
    with step("a data folder that is in use is refused untouched"):
        for node in one_of_each_role(stage):
            check_in_use(stage, node)
    with step("a data folder of another cluster is refused untouched"):
        for node in one_of_each_role(stage):
            check_foreign(stage, node)
    with step("if no controller can tell at the start, the node exits once they do"):
        check_foreign_while_nobody_can_tell(stage, stage.cluster.node("broker-3"))
    with step("ballast format writes everything or nothing, and can be repeated"):
        check_format(stage)
    await_serving(stage)
