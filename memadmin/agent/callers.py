"""Who is calling: the key check and the rate limit that every agent's door shares."""

from memadmin.access.actors import key_actor
from memadmin.access.keys import authenticate
from memadmin.access.rate_limits import spend_for_key
from memadmin.core.actors import Actor
from memadmin.core.errors import Unauthorized


def actor_for_header(authorization: str) -> Actor:
    scheme, _, secret = authorization.strip().partition(" ")
    if scheme.lower() != "bearer" or not secret:
        raise Unauthorized(
            "Send a key in the header 'Authorization: Bearer KEY'. Make one with 'memadmin key add'."
        )
    key = authenticate(secret.strip())
    spend_for_key(key)
    return key_actor(key)
