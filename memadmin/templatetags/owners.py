"""Template tags about a customer's ids."""

from typing import Any

from django import template
from django.db.models.query import EmptyQuerySet

from memadmin.models import Owner
from memadmin.privacy.merging.suggestions import same_address

register = template.Library()
_NAMED = 5


@register.inclusion_tag("staff/owners/same_address.html")
def same_address_note(owner: Owner, erasing: bool = False) -> dict[str, Any]:
    """`owner` may be the row of a merged id, as a request's is."""
    person = owner.merged_into or owner
    sharing = same_address(person)
    # Most have no address, and Django would still compile the empty query.
    others = [] if isinstance(sharing, EmptyQuerySet) else list(sharing[:_NAMED])
    count = sharing.count() if len(others) == _NAMED else len(others)
    return {"owner": person, "others": others, "count": count, "erasing": erasing}
