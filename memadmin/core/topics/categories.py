"""The categories that a triage rule can name. The values are stored."""

from enum import StrEnum


class Category(StrEnum):
    PAYMENT = "payment"
    IDENTITY = "identity"
    ACCESS = "access"
    ENTITLEMENT = "entitlement"
    # Health, beliefs, politics, origin, sex life, union membership, criminal record.
    SPECIAL = "special"
    SMALL_TALK = "small_talk"
    PREFERENCE = "preference"
    PLACE = "place"
    WORK = "work"
    HOUSEHOLD = "household"
    PRODUCT = "product"


HIGH_STAKES = frozenset((Category.PAYMENT, Category.IDENTITY, Category.ACCESS, Category.ENTITLEMENT))
