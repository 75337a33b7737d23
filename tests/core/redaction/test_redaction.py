import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.redaction.measure import errors
from memadmin.core.redaction import OPTIONAL_KINDS, marker, redact

DEFAULT = ("card", "iban", "national_id")
RANDOM = "q7Zt3Kp9Xw2Lm8Rb5Nc1Vd6Hs4Jf0GyA" * 4
HEX = "9f3a7c1e5b8d2046" * 4
KEY_LINE = "-----{} RSA PRIVATE " + "KEY-----"

TOKENS = [
    "sk-" + RANDOM[:48],
    "sk-" + "ant-api03-" + RANDOM[:90],
    "sk_" + "live_" + RANDOM[:24],
    "AK" + "IA" + RANDOM[:16].upper(),
    "gh" + "p_" + RANDOM[:36],
    "github_" + "pat_" + RANDOM[:22] + "_" + RANDOM[:59],
    "gl" + "pat-" + RANDOM[:20],
    "xo" + "xb-2048571936-5820471936-" + RANDOM[:24],
    "AI" + "za" + RANDOM[:35],
    "hf" + "_" + RANDOM[:34],
    "npm" + "_" + RANDOM[:36],
    "SG" + "." + RANDOM[:22] + "." + RANDOM[:43],
    "shp" + "at_" + HEX[:32],
    "583920174:" + "AA" + RANDOM[:33],
    HEX[:32] + "-us" + "12",
    "ey" + "J" + RANDOM[:20] + ".eyJ" + RANDOM[:30] + "." + RANDOM[:43],
    KEY_LINE.format("BEGIN") + f"\n{RANDOM[:64]}\nQUJD==\n" + KEY_LINE.format("END"),
    KEY_LINE.format("BEGIN") + f"\\n{RANDOM[:64]}\\n" + KEY_LINE.format("END"),
    KEY_LINE.format("BEGIN") + f"\n{RANDOM[:64]}\n{RANDOM[:64]}",
]
IN_CONTEXT = [
    ("postgres://app:{}@db.internal/main", "s3cr@t!"),
    ("redis://:{}@cache:6379", "opensesame"),
    ("DB_PASSWORD={}", "swordfish"),
    ("export AWS_SECRET_ACCESS_KEY={}", RANDOM[:20] + "/" + RANDOM[:19]),
    ('{{"api_key": "{}", "n": 1}}', HEX[:32]),
    ("password: {}\nuser: ana", "hunter2"),
    ("**Password:** {}", "Tr0ub4dor&3"),
    ("Server=db;Password={};User Id=sa", "Xy7!pq"),
    ("https://api.example/v1?token={}&page=2", RANDOM[:24]),
    ("Authorization: Bearer {}", RANDOM[:30]),
    ("Authorization: Basic {}", "YW5hOmh1bnRlcjI="),
    ("curl -u ana:{} https://api.example", "hunter2"),
    ("My password is {}.", "swordfish"),
    ("Her password for the billing portal is {}, she said", "Summer2024!"),
    ('The wifi password is "{}"', "correct horse battery"),
    ("He changed his password to {} yesterday", "Blue42sky"),
    ("Logs in with password {}", "Blue42sky"),
    ("The API key is {}", RANDOM[:32]),
    ("AWS secret key {}", RANDOM[:20] + "/" + RANDOM[:19]),
    ("login: ana / pass: {}", "Xy12!abc"),
    ("The passphrase is {}.", "correct horse battery staple"),
    ("Uses the password '{}' everywhere", "tulip"),
    ("{} is her password", "Sunny123!"),
    ("Her PIN is {}.", "4821"),
    ("CVV: {}", "731"),
    ("Mein Passwort lautet {}", "Sonne123"),
    ("Mon mot de passe est {}", "Soleil123"),
    ("我的密码是{}。", "abc12345"),
]
NUMBERS = [
    ("card", "Pays with {}.", "4111 1111 1111 1111"),
    ("card", "{} 12/27", "5555-5555-5555-4444"),
    ("card", "It is {}.Thanks", "4111 1111 1111 1111"),
    ("card", "Amex-{}/12/27", "3782 822463 10005"),
    ("card", "In 2024 {}", "4111 1111 1111 1111"),
    ("card", "Amex {}", "3782 822463 10005"),
    ("card", "卡号{}。", "4111111111111111"),
    ("iban", "Refund to {} from now on", "DE89 3704 0044 0532 0130 00"),
    ("iban", "{} BIC", "BE68 5390 0754 7034"),
    ("iban", "iban:{}", "gb82west12345698765432"),
    ("national_id", "It is {}.", "536-90-4399"),
    ("national_id", "SSN {}", "536904399"),
    ("national_id", "NI number {}", "AB 12 34 56 C"),
    ("national_id", "DNI {}", "54362315K"),
    ("national_id", "{}", "390.533.447-05"),
    ("national_id", "BSN: {}", "111222333"),
    ("national_id", "{}", "RCCMNL83S18D969H"),
    ("email", "Write to {}.", "ana.lima+shop@mail.example.org"),
    ("phone", "Call {} after 5", "+44 20 7946 0958"),
    ("phone", "Call {}.", "(415) 555-0132"),
]
UNTOUCHED = f"""
The password is stored in the vault, and the token is rotated weekly.
Her password is expired.
My password is not working
The password is too short.
Password: required
The passphrase is kept with her other papers.
1Password is her password manager
Password reset link sent on 2026-03-02
Passwords are hashed; the password is 12+ characters
The secret is consistency.
password = os.environ["DB_PASSWORD"]
password: str
password=self.password
token = get_token(request)
API_KEY=<your key here>
API_KEY=your_api_key_here
secret: ${{{{ secrets.DEPLOY_KEY }}}}
DB_PASSWORD=$DB_PASSWORD
max_tokens=4096
token: TokenKind::Identifier
secret_key = /etc/app/secret.key
postgres://user:password@localhost/db
https://shop.example:8443/a@b
sk-learn-compatible-estimator-wrappers
ghp_{"x" * 36}
Uses Bearer authentication-scheme-handlers
A file that opens with {KEY_LINE.format("BEGIN")} is a key
commit {HEX[:40]} and sha256 {HEX}
id 41111111-1111-1111-8111-411111111111
build-4111111111111111 and a4111111111111111f and 0.4111111111111111
Order number 4111111111111111
4111 1111 1111 1112
DE89 3704 0044 0532 0130 01
Ticket 536904399 at 1735689600000
000-12-3456
""".strip().splitlines()


@pytest.mark.parametrize("token", TOKENS, ids=lambda token: token[:8])
def test_a_token_is_known_by_its_shape(token):
    redacted = redact(f"Uses ({token}), mostly.")
    assert redacted.text == "Uses ([redacted credential]), mostly."
    assert redacted.found == ("credential",)


@pytest.mark.parametrize(("template", "secret"), IN_CONTEXT)
def test_a_secret_is_known_by_what_stands_before_it(template, secret):
    assert redact(template.format(secret)).text == template.format(marker("credential"))


@pytest.mark.parametrize(("kind", "template", "number"), NUMBERS)
def test_a_number_goes_only_if_the_policy_names_its_kind(kind, template, number):
    text = template.format(number)
    assert redact(text, [kind]).text == template.format(marker(kind))
    assert redact(text, OPTIONAL_KINDS).found == (kind,)
    assert redact(text, []).text == text


@pytest.mark.parametrize("text", UNTOUCHED)
def test_prose_placeholders_and_code_stay(text):
    redacted = redact(text, DEFAULT)
    assert (redacted.text, redacted.found) == (text, ())


PIECES = TOKENS + UNTOUCHED + [row[-2].format(row[-1]) for row in IN_CONTEXT + NUMBERS]


@settings(max_examples=200, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=5), st.sampled_from(["", " ", "\n", "="])
)
def test_redacting_twice_changes_nothing_more(pieces, gap):
    once = redact(gap.join(pieces), OPTIONAL_KINDS).text
    again = redact(once, OPTIONAL_KINDS)
    assert (again.text, again.found) == (once, ())


@pytest.mark.parametrize(
    ("label", "text", "expected"),
    [
        ("wifi password", "hunter2", "[redacted credential]"),
        ("api_key", RANDOM[:32], "[redacted credential]"),
        ("SSN", "536904399", "[redacted national id]"),
        ("password", "Forgets it often", "Forgets it often"),
        ("order", "536904399", "536904399"),
    ],
)
def test_a_subject_or_field_name_says_what_its_text_is(label, text, expected):
    assert redact(text, DEFAULT, label).text == expected


def test_a_value_is_judged_as_well_as_its_name():
    # Nothing near these names them.
    assert set(errors("secrets", fills=3)[0]) == {
        'client = Acme("«b62:40»")',
        "The CI logs in with «b62:40»",
        "Here's the token, don't share it: «url:43»",
    }
    assert list(errors("lookalikes", fills=3)[0]) == ["Bought the token «b62:44» on Solana"]
