"""The APIs of users and quotas, and those of ACLs beyond what cluster.py asks."""

from tests.differential.scene import case, succeeds

ANY = 1
MATCH, LITERAL, PREFIXED = 2, 3, 4
EXACT, DEFAULT, SPECIFIED = 0, 1, 2
BYTES_IN, BYTES_OUT = "producer_byte_rate", "consumer_byte_rate"
CONNECTIONS = "connection_creation_rate"


def credential(name, mechanism=1, iterations=4096):
    return {
        "name": name,
        "mechanism": mechanism,
        "iterations": iterations,
        "salt": b"salt",
        "salted_password": bytes(32 * mechanism),
    }


def deletion(name, mechanism=1):
    return {"name": name, "mechanism": mechanism}


@case("AlterUserScramCredentials")
def altering_users(s):
    ann, bob = s.name("ann"), s.name("bob")
    s.check("a new user", upsertions=[credential(ann)])
    s.check("its other mechanism", upsertions=[credential(ann, 2, 16384)])
    s.check("too few iterations", upsertions=[credential(bob, iterations=4095)])
    s.check("too many iterations", upsertions=[credential(bob, iterations=16385)])
    s.check("no name", upsertions=[credential("")])
    s.check("an unknown mechanism", upsertions=[credential(bob, 3)])
    s.check("twice", upsertions=[credential(bob), credential(bob)])
    s.check("set and deleted", deletions=[deletion(ann)], upsertions=[credential(ann, 2)])
    s.check("deleting an unknown user", deletions=[deletion(bob)])
    s.check("deleting an unknown mechanism", deletions=[deletion(ann, 0)])
    s.check("deleting one", deletions=[deletion(ann)])
    s.check("deleting it again", deletions=[deletion(ann)])
    s.check("deleting the other", deletions=[deletion(ann, 2)])
    s.check("both mechanisms", upsertions=[credential(bob), credential(bob, 2)])
    s.check("none")
    for mechanism in (1, 2):
        s.ask(deletions=[deletion(bob, mechanism)])


@case("DescribeUserScramCredentials")
def describing_users(s):
    ann, bob = {"name": s.name("ann")}, {"name": s.name("bob")}
    s.do("AlterUserScramCredentials", upsertions=[credential(ann["name"], 2, 8192)])
    s.check("one", users=[ann], until=succeeds)
    s.check("an unknown one too", users=[ann, bob])
    s.check("twice", users=[ann, ann])
    s.do("AlterUserScramCredentials", deletions=[deletion(ann["name"], 2)])


def entity(**parts):
    return [{"entity_type": t.replace("_", "-"), "entity_name": n} for t, n in parts.items()]


def change(parts, **limits):
    """A limit of None is removed."""
    ops = [{"key": k, "value": v or 0, "remove": v is None} for k, v in limits.items()]
    return {"entity": parts, "ops": ops}


@case("AlterClientQuotas")
def altering_quotas(s):
    ann = entity(user=s.name("ann"))
    twice = change(ann, **{BYTES_IN: 1})
    for label, entry in {
        "a rate": change(ann, **{BYTES_IN: 1024}),
        "a share": change(ann, request_percentage=12.5),
        "a rate with a fraction": change(ann, **{BYTES_IN: 1.5}),
        "zero": change(ann, **{BYTES_IN: 0}),
        "a negative rate": change(ann, **{BYTES_IN: -1}),
        "an unknown quota": change(ann, speed=1),
        "removing an unknown quota": change(ann, speed=None),
        "removing one that is not set": change(ann, **{BYTES_OUT: None}),
        "one quota twice": twice | {"ops": 2 * twice["ops"]},
        "an address's quota for a user": change(ann, **{CONNECTIONS: 1}),
        "a user's quota for an address": change(entity(ip="192.0.2.1"), **{BYTES_IN: 1}),
        "a user at an address": change(ann + entity(ip="192.0.2.1"), **{CONNECTIONS: 1}),
        "no entity": change([], **{BYTES_IN: 1}),
        "an unknown type": change(entity(group="a"), **{BYTES_IN: 1}),
        "an empty name": change(entity(user=""), **{BYTES_IN: 1}),
        "no change": change(ann),
    }.items():
        s.check(label, entries=[entry])
    s.check("only validated", entries=[change(ann, **{BYTES_OUT: 1})], validate_only=True)
    s.check("removing", entries=[change(ann, **{BYTES_IN: None}, request_percentage=None)])
    s.check("none")


@case("DescribeClientQuotas")
def describing_quotas(s):
    def part(entity_type, match_type, match=None):
        return {"entity_type": entity_type, "match_type": match_type, "match": match}

    name = s.name("ann")
    ann = part("user", EXACT, name)
    entities = [entity(user=name), entity(user=name, client_id=None)]
    limits = {BYTES_IN: 1024, "request_percentage": 0.5}
    s.do("AlterClientQuotas", entries=[change(each, **limits) for each in entities])
    s.check("a user alone", components=[ann], strict=True, until=lambda answer: answer["entries"])
    s.check("with the default client", components=[ann, part("client-id", DEFAULT)])
    s.check("with any client", components=[ann, part("client-id", SPECIFIED)])
    s.check("with another client", components=[ann, part("client-id", EXACT, "other")])
    s.check("a part twice", components=[ann, ann])
    s.check("an unknown type", components=[part("group", SPECIFIED)])
    s.check("no type", components=[part("", SPECIFIED)])
    s.check("an unknown match", components=[part("user", 3)])
    s.check("exact with no name", components=[part("user", EXACT)])
    s.check("the default with a name", components=[part("user", DEFAULT, name)])
    s.check("a user at an address", components=[ann, part("ip", DEFAULT)])
    s.do("AlterClientQuotas", entries=[change(each, **dict.fromkeys(limits)) for each in entities])


@case("CreateAcls", since=1)
def the_life_of_acls(s):
    """Between clusters that have ACLs on, and User:ANONYMOUS for a super user, it shows more."""
    name = s.name("logs")
    acl = {"resource_type": 2, "resource_name": name, "pattern_type": LITERAL, "host": "*"}
    acl |= {"principal": "User:" + s.name("ann"), "operation": 3, "permission_type": 3}
    mine = dict.fromkeys(("resource_type", "pattern_type", "operation", "permission_type"), ANY)
    mine["principal"] = acl["principal"]
    prefix = acl | {"resource_name": name[:-1], "pattern_type": PREFIXED}
    s.check("one twice, and a prefix", creations=[acl, acl, prefix])
    for label, fault in {
        "no name": {"resource_name": ""},
        "another cluster": {"resource_type": 4},
        "a bare principal": {"principal": "ann"},
    }.items():
        s.check(label, creations=[acl | fault])
    covering = mine | {"resource_name": name, "pattern_type": MATCH}
    s.check(
        "covering", "DescribeAcls", until=lambda a: a["error_code"] or a["resources"], **covering
    )
    s.check("exactly", "DescribeAcls", **acl)
    s.check("overlapping filters", "DeleteAcls", filters=[mine, acl])
    s.check("what is gone", "DeleteAcls", filters=[acl])
