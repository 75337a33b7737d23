from memadmin.privacy import requests
from memadmin.privacy.erasure import shared_rules
from memadmin.privacy.erasure.erase import erase_owner
from memadmin.privacy.systems.registry import add_system
from memadmin.store.claim_impact import get_claim_impact
from tests.fixtures.memories import remember
from tests.fixtures.privacy import approve, propose
from tests.guarantees.routes import ADMIN, ALL_STAFF, ANYONE, EXPORTERS, HANDLERS, OWNER, PRIVACY, WRITE, Row


def named(world):
    return {"owner": "ana"}


def owner(world):
    return {"owner_id": world.owner.pk}


def fact(world):
    return {"memory_id": world.fact.pk}


def claim(world):
    return {"memory_id": world.claim.pk}


def approval(world):
    return {"seen": get_claim_impact(world.claim, world.admin.now()).stamp}


def chosen(world):
    return {"id": str(world.fact.pk)}


def request(world):
    return {"erasure_id": requests.log_request(world.reviewer, "ana").pk}


def held(world):
    return {"erasure_id": requests.hold_request(world.admin, request(world)["erasure_id"], "identity").pk}


def receipt(world):
    remember(world.host, "A fact", owner="ben")
    return {"erasure_id": erase_owner(world.admin, "ben").pk}


def line(world):
    approve(propose(world.host, "- Be brief", owner="ben", shared=True))
    erase_owner(world.admin, "ben")
    return {"review_id": shared_rules.waiting_reviews(world.admin).get().pk}


def access(world):
    return {"erasure_id": requests.log_request(world.reviewer, "ana", kind="access").pk}


def system(world):
    return {"system_id": add_system(world.admin, "webhook", "CRM", url="http://127.0.0.1:9/").pk}


def notice(world):
    system(world)
    return {"notice_id": erase_owner(world.admin, "ben").notices.get().pk}


def task(world):
    return {"kind": "task"}


ROWS = [
    Row("api:erase_owner", "POST", PRIVACY, data=named),
    Row("api:get_erasure", "GET", PRIVACY, receipt),
    Row("api:erase_memory", "DELETE", PRIVACY, fact, named),
    Row("api:put_owner", "PUT", WRITE, data=lambda w: {"owner": "ana", "name": "Ana"}),
    Row("api:create_portal_link", "POST", PRIVACY, data=named),
    Row("api:export_owner", "GET", PRIVACY, data=named),
    Row("requests", "GET", ALL_STAFF),
    Row("request", "GET", ALL_STAFF, request),
    Row("request_log", "GET", EXPORTERS),
    Row("request_log", "POST", EXPORTERS, data=named),
    Row("request_erase", "GET", HANDLERS, request),
    Row("request_erase", "POST", HANDLERS, request),
    Row("request_hold", "POST", HANDLERS, request, lambda w: {"reason": "identity"}),
    Row("request_release", "POST", HANDLERS, held),
    Row("request_withdraw", "POST", HANDLERS, request),
    Row("request_answer", "POST", HANDLERS, access),
    Row("request_register", "GET", ALL_STAFF),
    Row("notice", "GET", HANDLERS, notice),
    Row("notice_confirm", "POST", HANDLERS, notice),
    Row("notice_send", "POST", HANDLERS, notice),
    Row("acknowledge", "POST", ANYONE),
    Row("settings_systems", "GET", ADMIN),
    Row("settings_system_add", "GET", ADMIN, task),
    Row("settings_system_add", "POST", ADMIN, task, lambda w: {"name": "CRM", "days": 7}),
    Row("settings_system", "GET", ADMIN, system),
    Row("settings_system", "POST", ADMIN, system),
    Row("settings_system_secret", "POST", ADMIN, system),
    Row("settings_system_remove", "POST", ADMIN, system),
    Row("rule_line_keep", "POST", ADMIN, line),
    Row("rule_line_erase", "POST", ADMIN, line),
    Row("memory_erase", "GET", EXPORTERS, fact),
    Row("memory_erase", "POST", EXPORTERS, fact),
    Row("owner_erase", "GET", HANDLERS, owner),
    Row("owner_erase", "POST", HANDLERS, owner),
    Row("owner_export", "GET", EXPORTERS, owner),
    Row("owner_export", "POST", EXPORTERS, owner),
    Row("owner_portal_link", "GET", EXPORTERS, owner),
    Row("owner_portal_link", "POST", EXPORTERS, owner),
    Row("settings_portal", "GET", ADMIN),
    Row("settings_portal", "POST", ADMIN, data=lambda w: {"name": "Desk"}),
    Row("portal", "GET", ANYONE),
    Row("portal_enter", "GET", ANYONE),
    Row("portal_enter", "POST", ANYONE),
    Row("portal_ask", "POST", ANYONE),
    Row("portal_leave", "POST", ANYONE),
    Row("portal_theme", "GET", ANYONE),
    Row("portal_find_receipt", "GET", ANYONE),
    Row("portal_receipt", "GET", ANYONE, receipt),
    Row("portal_more", "GET", OWNER),
    Row("portal_json", "GET", OWNER),
    Row("portal_copy", "GET", OWNER),
    Row("portal_memory", "GET", OWNER, fact),
    Row("portal_confirm", "POST", OWNER, claim, approval),
    Row("portal_deny", "POST", OWNER, claim),
    Row("portal_correct", "POST", OWNER, fact, lambda w: {"text": "Prefers letters"}),
    Row("portal_dispute", "POST", OWNER, fact),
    Row("portal_undispute", "POST", OWNER, fact),
    Row("portal_choices", "GET", OWNER),
    Row("portal_request_access", "POST", OWNER),
    Row("portal_pause", "POST", OWNER, data=lambda w: {"paused": "yes"}),
    Row("portal_delete", "GET", OWNER, data=chosen),
    Row("portal_delete", "POST", OWNER, data=chosen),
    Row("portal_erase", "GET", OWNER),
    Row("portal_erase", "POST", OWNER),
]
