"""kafka-configs.sh and kafka-acls.sh manage users, ACLs and quotas over SASL_SSL."""

import json
from dataclasses import replace
from functools import partial

from tests.interop.guarding.programs import expect_in
from tests.interop.securing.visitors import Librdkafka, kafkas_reason
from tests.interop.securing.ways import MAIN, PLAIN, SCRAM_256, SCRAM_512, Way
from tests.interop.stage import expect, step

CAROL = Way("carol", MAIN, SCRAM_512)
ENTITY = ("--entity-type=users", f"--entity-name={CAROL.user}")
GROUP = CAROL.own("readers")


def change(stage, tool, *arguments):
    stage.run_tool(tool, *arguments)
    stage.await_agreement()


def set_password(stage, way):
    stage.secrets.add(way.secret)
    credential = f"{way.mechanism}=[iterations=5000,password={way.secret}]"
    change(stage, "configs", "--alter", *ENTITY, "--add-config", credential)


def expect_no_login(client, way):
    client.expect_refusal(way, way.topic, GROUP, kafkas_reason(way))


def check_acls(stage, client):
    acls = partial(change, stage, "acls", "--force", f"--topic={CAROL.topic}")
    roles = (f"--allow-principal=User:{CAROL.user}", "--producer", "--consumer", f"--group={GROUP}")
    denial = (f"--deny-principal=User:{CAROL.user}", "--deny-host=127.0.0.1", "--operation=Write")
    expect_denial = partial(client.expect_refusal, CAROL, CAROL.topic, GROUP, client.topic_refusal)

    expect_denial()
    acls("--add", *roles)
    client.echo(CAROL, CAROL.topic, GROUP)
    acls("--add", *denial)
    expect_denial()
    listing = stage.run_tool("acls", "--list", f"--principal=User:{CAROL.user}")
    expect_in(
        listing,
        f"resourceType=GROUP, name={GROUP}, patternType=LITERAL",
        "host=*, operation=CREATE, permissionType=ALLOW",
        "host=127.0.0.1, operation=WRITE, permissionType=DENY",
    )
    acls("--remove", *denial)
    client.echo(CAROL, CAROL.topic, GROUP)


def check_users(stage, client):
    described = stage.run_tool("configs", "--describe", *ENTITY)
    expect_in(described, f"'{CAROL.user}' are {SCRAM_512}=iterations=5000")
    expect_no_login(client, replace(CAROL, mechanism=SCRAM_256))

    changed = Way(CAROL.name, MAIN, SCRAM_512)
    set_password(stage, changed)
    expect_no_login(client, CAROL)
    client.echo(replace(changed, mechanism=PLAIN), CAROL.topic, GROUP)
    change(stage, "configs", "--alter", *ENTITY, "--delete-config", SCRAM_512)
    expect_no_login(client, changed)


def check_quotas(stage):
    def limits():
        (rows,) = json.loads(stage.ballast("quota", "list", "--json", "--user=carol")).values()
        return {row["quota"]: row["value"] for row in rows}

    alter = partial(change, stage, "configs", "--alter", *ENTITY)
    alter("--add-config", "producer_byte_rate=1048576,request_percentage=12.5")
    described = stage.run_tool("configs", "--describe", *ENTITY)
    expect_in(described, "producer_byte_rate=1048576.0", "request_percentage=12.5")
    alter("--delete-config", "producer_byte_rate")
    expect(limits() == {"request_percentage": 12.5}, f"the quotas are {limits()}")


def check_tools(stage):
    client = Librdkafka(stage)
    with step("kafka-acls.sh allows, denies, lists and removes"):
        stage.create_topics(CAROL.topic)
        set_password(stage, CAROL)
        check_acls(stage, client)
    with step("kafka-configs.sh manages quotas and users"):
        check_quotas(stage)
        check_users(stage, client)
