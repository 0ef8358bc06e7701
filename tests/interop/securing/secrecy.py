"""No secret that the run has used shows where it should not."""

import contextlib
import stat

from tests.interop.guarding.programs import expect_in
from tests.interop.stage import expect, step


def check_descriptions(stage):
    described = stage.run_tool("configs", "--describe", "--all", "--broker=1")
    expect_in(described, "ssl.keystore.location=")
    for text in (described, stage.ballast("config", "get", "broker", "1")):
        expect(not stage.secrets_in(text.encode()), f"a secret is described:\n{text}")


def check_errors(stage):
    """Those that brokers have given to clients."""
    for path in stage.folder.glob("*.errors"):
        expect(not stage.secrets_in(path.read_bytes()), f"{path} has a secret")


def files_in(folder):
    """With their content and mode. A node may remove one meanwhile."""
    for path in filter(lambda each: each.is_file(), folder.rglob("*")):
        with contextlib.suppress(FileNotFoundError):
            yield path, path.read_bytes(), path.stat().st_mode


def check_files(stage):
    logs = {node.log for node in stage.cluster.nodes}
    holders = set()
    for path, content, mode in files_in(stage.cluster.folder):
        if found := stage.secrets_in(content):
            holders.add(path.name)
            expect(path not in logs, f"{path} has {found}")
            is_private = not mode & (stat.S_IRGRP | stat.S_IROTH)
            expect(is_private, f"others can read {path}, which has {found}")
    known = {"cluster-file", "client.properties", "server.properties", "broker.pem"}
    expect(known <= holders, f"the search found no secret in {known - holders}")


def check_secrecy(stage):
    with step("no secret is in a log, an error, DescribeConfigs, or a file that others can read"):
        check_descriptions(stage)
        check_errors(stage)
        check_files(stage)
