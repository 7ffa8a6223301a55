"""Rules and proposals, and which rules the brief has room for."""

from starlette.responses import Response

from membrick.cli.web.visit import Visit, get, post
from membrick.stages import layout


def fits_in_brief(visit: Visit) -> dict[str, bool]:
    """Map each active rule's id to whether the rule fits in the brief, the context an agent gets at session start."""
    return {rule.id: rule.in_brief for rule in visit.service._stored_rules()}


def notice_for_new_rule(visit: Visit, rule: str, before: dict[str, bool]) -> dict[str, str]:
    """Return the query arguments for a notice on whether a new rule fits in the session-start brief or evicts others.

    `rule` is the new rule's id, and `before` is the result of `fits_in_brief` from before it was added.
    """
    if not visit.service._gives_brief():
        return {"done": "brief_off"}
    now = fits_in_brief(visit)
    if not now.get(rule):
        return {"done": "left_out"}
    pushed_out = [each for each, fits in now.items() if before.get(each) and not fits]
    return {"done": "pushed_out", "count": str(len(pushed_out))} if pushed_out else {"done": "pinned"}


def listing(visit: Visit) -> Response:
    """Render the active and the proposed rules, with the turns that they cite as evidence.

    Rules that do not fit in the brief, the context an agent gets at session start, are listed first.
    """
    service = visit.service
    fits = fits_in_brief(visit)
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
    """Accept the proposed rule `id`, and redirect back with a notice of whether it fits in the session-start brief."""
    before = fits_in_brief(visit)
    rule = visit.service.keep_rule(visit.argument("id"), user=bool(visit.argument("user")))
    return visit.go_back(**notice_for_new_rule(visit, rule.id, before))


def drop(visit: Visit) -> Response:
    """Retire the rule or decline the proposal named by `id`, and redirect back."""
    (dropped,) = visit.service.events(visit.service.drop_rule(visit.argument("id")))
    return visit.go_back(done="dropped" if dropped.pinned else "declined")


ROUTES = [get("/rules", listing), post("/keep", keep), post("/drop", drop)]
