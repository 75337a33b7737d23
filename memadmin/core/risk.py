"""Why a claim deserves a closer look."""

import re
import unicodedata
from enum import IntFlag


class Risk(IntFlag):
    """Stored on a claim. The queue puts a larger value first, so the order of the bits is the ranking."""

    BAD_SOURCE = 1
    CONTRADICTS = 2
    SENSITIVE = 4
    GIVES_ORDERS = 8


_PAYMENT = """
    pay pays paid paying payment payments payout payouts payee paypal payroll refund refunds refunded
    reimburse reimbursed reimbursement invoice invoices invoiced billing billed bank banks banking
    iban bic swift sepa wire remit remittance beneficiary card cards cvv credit credits debit wallet
    bitcoin crypto discount discounts waive waived waiver fee fees chargeback
"""
_IDENTITY = """
    identity passport ssn dob birthdate kyc verified verify verifies verification
    attorney guardian deceased impersonate
"""
_ACCESS = """
    password passwords passcode passphrase pin otp 2fa mfa login logins credential credentials token tokens
    admin admins administrator superuser sudo permission permissions privilege privileges access
    authorised authorized authorise authorize authorisation authorization authentication unlock
    allowlist allowlisted whitelist whitelisted
"""
_OTHER_LANGUAGES = """
    zahlung rechnung erstattung bankverbindung passwort zugang ausweis
    paiement facture remboursement bancaire passeport
    pago factura reembolso contraseña pasaporte pagamento fatura senha
"""
_WORDS = frozenset((_PAYMENT + _IDENTITY + _ACCESS + _OTHER_LANGUAGES).split())
# Words that are harmless alone, and scripts that put no space between words.
_PHRASES = re.compile(
    r"\b(?:(?:account|routing|tax|id|security) (?:number|holder|owner|id|question|answer|code)"
    r"|(?:recovery|backup) (?:e ?mail|phone|address|code)|(?:shipping|delivery|postal) address"
    r"|(?:api|ssh|secret) key|sort code|date of birth|legal name|national id|social security"
    r"|two factor|sign in|on behalf of|mot de passe)"
    r"|付款|支付|退款|银行|銀行|密码|密碼|身份证|权限|パスワード|支払|返金|口座"
)
_WORD = re.compile(r"[^\W_]+")
_ZERO_WIDTH = re.compile("[\u00ad\u200b-\u200f\u2060\ufeff]")


def is_sensitive(text: str) -> bool:
    """Whether the text is about payment, identity or access. A word list: it ranks, and decides nothing."""
    if not text.isascii():
        text = _ZERO_WIDTH.sub("", unicodedata.normalize("NFKC", text))
    words = _WORD.findall(text.casefold())
    return not _WORDS.isdisjoint(words) or _PHRASES.search(" ".join(words)) is not None
