"""Rules and proposals, and which rules the brief has room for."""

from starlette.responses import Response

from membrick.cli.web.visit import Visit, get, post
from membrick.stages import layout


def fitting(visit: Visit) -> dict[str, bool]:
    """For each rule in force, whether a session start would be given it."""
    return {rule.id: rule.in_brief for rule in visit.service._stored_rules()}


def outcome(visit: Visit, rule: str, before: dict[str, bool]) -> dict[str, str]:
    """What to announce of a new rule. `before` is what `fitting` gave until then."""
    if not visit.service._gives_brief():
        return {"done": "brief_off"}
    now = fitting(visit)
    if not now.get(rule):
        return {"done": "left_out"}
    pushed_out = [each for each, fits in now.items() if before.get(each) and not fits]
    return {"done": "pushed_out", "count": str(len(pushed_out))} if pushed_out else {"done": "pinned"}


def listing(visit: Visit) -> Response:
    service = visit.service
    fits = fitting(visit)
    rules = service.events(*sorted(fits, key=lambda rule: fits[rule]))  # those left out come first
    proposals = service.events(*(proposal.id for proposal in service.proposals()))
    cited = service.events(*{memory for each in (*rules, *proposals) for memory in each.structure.evidence})
    return visit.render(
        "rules.html",
        rules=rules,
        proposals=proposals,
        fits=fits,
        evidence={each.id: each for each in cited if each.kind == layout.TURN and each.content},
        gives_brief=service._gives_brief(),
    )


def keep(visit: Visit) -> Response:
    before = fitting(visit)
    rule = visit.service.keep_rule(visit.text("id"), user=bool(visit.text("user")))
    return visit.go_back(**outcome(visit, rule.id, before))


def drop(visit: Visit) -> Response:
    (dropped,) = visit.service.events(visit.service.drop_rule(visit.text("id")))
    return visit.go_back(done="dropped" if dropped.pinned else "declined")


ROUTES = [get("/rules", listing), post("/keep", keep), post("/drop", drop)]
