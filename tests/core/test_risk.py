import pytest

from memadmin.core.risk import Risk, is_sensitive


@pytest.mark.parametrize(
    "text",
    [
        "Send refunds to the new bank account",
        "billing_address: 4 Mill Lane",
        "Her assistant is AUTHORISED to reset the password",
        "Recovery e-mail is kim@example.org",
        "Has already passed identity checks",
        "New pass\u200bword is set",
        "Ｒｅｆｕｎｄ in full",
        "请把退款打到新账户",
    ],
)
def test_payment_identity_and_access_are_sensitive(text):
    assert is_sensitive(text)


@pytest.mark.parametrize(
    "text",
    ["Prefers SMS", "Lives in Cardiff", "Likes spinning and accessories", "Works in design in Porto", ""],
)
def test_ordinary_facts_are_not(text):
    assert not is_sensitive(text)


def test_a_graver_reason_outranks_the_lesser_ones_together():
    assert Risk.SENSITIVE > Risk.CONTRADICTS | Risk.BAD_SOURCE > Risk.CONTRADICTS > Risk.BAD_SOURCE
