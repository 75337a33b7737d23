import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memadmin.core.judge import STARTER, Fact, Level, Reason, Relation, Subject, Subjects, compare, judge
from memadmin.core.judge.classifier import DIMENSIONS, inputs, weights
from memadmin.core.judge.pairs import Pair

ALIKE = bytes([40]) * DIMENSIONS


def fact(line, vector=None):
    subject, _, text = line.rpartition("|")
    return Fact(text, subject, vector)


def relation(old, new, vector=None, subjects=STARTER):
    return compare(
        fact(old, vector), fact(new, vector), subjects, lambda texts: [vector] * len(texts)
    ).relation


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Lives in Porto", "address|lives in  Porto."),
        ("Allergic to sesame", "health|The customer has a sesame allergy"),
        ("Has three kids", "family|Has 3 children"),
        ("Budget is $15,000", "budget|Has a budget of $15k"),
        ("Renews on 2027-04-01", "Renews on April 1, 2027"),
        ("Runs on Kubernetes", "The user runs on k8s"),
        ("Doesn't eat beef", "diet|User does not eat beef"),
    ],
)
def test_a_paraphrase_repeats(old, new):
    assert relation(old, new) is Relation.REPEATS


# Equal vectors are the most that a model could say for a repeat.
@pytest.mark.parametrize("vector", [None, ALIKE])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Takes 5 mg of ramipril", "Takes 50 mg of ramipril"),
        ("Takes 5 mg of ramipril", "Is on ramipril, 5 g"),
        ("Uses Python 3.1", "Uses Python 3.10"),
        ("The freezer is at -18", "The freezer is at 18"),
        ("Travels with 2 adults and 1 child", "Travels with 1 adult and 2 children"),
        ("Starts at 9 am", "Starts at 9 pm"),
        ("Owes $50", "Owes €50"),
        ("Spends over 500", "Spends 500"),
        ("Calls before 5", "Calls after 5"),
        ("Blood type is A+", "Blood type is A-"),
        ("Takes vitamin D", "Takes vitamin A"),
        ("Writes C", "Writes C++"),
        ("Her lawyer is William", "Her lawyer is Williams"),
        ("Marta is the CFO", "The CFO is Jonas"),
        ("Lives in New York", "Lives in York"),
        ("Email is a.b@example.com", "Email is ab@example.com"),
        ("The review is on monday", "The review is on friday"),
        ("Eats fish", "Doesn't eat fish"),
        ("Isst Fleisch", "Isst kein Fleisch"),
        ("喜欢咖啡", "不喜欢咖啡"),
        ("Is able to drive", "Is unable to drive"),
        ("Likes olives", "Dislikes olives"),
        ("Eats fish but not meat", "Eats meat but not fish"),
        ("Autopay is off", "Autopay is on"),
        ("Prefers tea to coffee", "Prefers coffee to tea"),
        ("Ana reports to Ben", "Ben reports to Ana"),
        ("Ana is grateful for Ben's support", "Ben appreciates the support and is grateful to Ana"),
        ("Flies to Oslo", "Flies from Oslo"),
        ("Wants a dog", "Has a dog"),
        ("Wants a dog", "Likes dogs"),
        ("Was a smoker", "Is a smoker"),
        ("Allergic to peanuts", "Allergic to walnuts"),
        ("Allergic to peanuts", "Severely allergic to peanuts"),
        ("Allergic to peanuts", "Allergic to peanuts and carries an EpiPen"),
        ("Allergic to peanuts", "Her son is allergic to peanuts"),
        ("Allergic to peanuts", "Has a walnut allergy"),
        ("Is allergic to cats", "Loves cats"),
        ("Likes Thai food", "Is fond of Italian cuisine"),
        ("Dislikes olives", "Doesn't dislike olives"),
        ("Quit smoking", "Hasn't quit smoking"),
        ("Has an underactive thyroid", "The thyroid is overactive"),
        ("Has lower back pain", "Her upper back hurts"),
        ("The hooks are synchronous", "Uses asynchronous hooks"),
        ("Renews on 2027-04-01", "Renews on 4 January 2027"),
        ("Fährt einen Golf", "Der Kunde fährt einen Polo"),
        ("Tim advised Ana to keep training", "Ana agrees to keep training"),
        ("allergies|Has an allergy to amoxicillin", "allergies|Is taking amoxicillin"),
        ("Prefers rebasing over merging", "Prefers merge commits to rebasing"),
        ("Invoiced in dollars", "Invoices are issued in euros"),
        ("Ana finds peace and comfort in her garden", "Ana protects her garden and waters it with care"),
        ("Is renovating the kitchen", "The kitchen renovation is done"),
        ("Blood pressure is controlled", "Has uncontrolled blood pressure"),
        ("Speaks English", "Speaks only English"),
        ("Has a cat", "Has another cat"),
        ("billing address|12 Elm Street", "shipping address|12 Elm Street"),
        ("12 Elm Street", "billing address|12 Elm Street"),
        ("allergies|Peanuts", "likes|Peanuts"),
        ("likes|Green curry", "dislikes|Green curries"),
        ("manager|Ana Ruiz", "mentor|Ana Ruiz"),
        ("allergies|Anything with nuts in it", "gift ideas|Anything with nuts in it"),
        ("newsletter|Yes", "paperless|Yes"),
        ("Maria|Lives in Porto", "Rui|Lives in Porto"),
        ("word " * 200 + "tea", "word " * 200 + "coffee"),
    ],
)
def test_a_difference_is_never_folded_away(old, new, vector):
    assert relation(old, new, vector) is not Relation.REPEATS


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("address|Lives in Porto", "location|Moved to Lisbon", Reason.SAYS_CHANGED),
        ("Lives in Leeds", "Moved to Bristol", Reason.SAYS_CHANGED),
        ("Lives in Leeds", "Lives in Bristol", Reason.SAME_QUESTION),
        ("Phone is 111", "Phone is 222", Reason.OTHER_NUMBER),
        ("Eats fish", "No longer eats fish", Reason.DENIAL),
        ("plan|On the Basic plan", "tier|On the Premium plan", Reason.ONE_VALUE),
        ("The cache timeout is 30 seconds", "The cache timeout is 90 seconds", Reason.OTHER_NUMBER),
    ],
)
def test_a_plain_change_replaces_and_says_why(old, new, reason):
    verdict = compare(fact(old), fact(new))
    assert (verdict.relation, verdict.reason, verdict.level) == (Relation.REPLACES, reason, Level.WORDS)


@pytest.mark.parametrize("vector", [None, ALIKE])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("allergies|Allergic to peanuts", "allergies|Also allergic to shellfish"),
        ("health|Allergic to peanuts", "health|Has hay fever"),
        ("address|Lives in Porto", "address|Her mother moved to Lisbon"),
        ("address|Lives in Porto", "address|Is staying in Lisbon until Friday"),
        ("address|Lives in Porto", "address|Is thinking about moving to Lisbon"),
        ("address|Lives in Porto", "address|Used to live in Lisbon"),
        ("address|Lives in Porto and keeps bees", "address|Moved to Lisbon"),
        ("address|Lives in Porto with her twins", "address|Moved to Lisbon"),
        ("address|Billing address is 1 Elm Street", "address|Shipping address is now 9 Oak Road"),
        ("address|Lives at 1 Elm Street", "address|Billing address is now 9 Oak Road"),
        ("phone|Phone number is 555 0100", "phone|Work phone number is 555 0199"),
        ("order|Order 1001 is delayed", "order|Order 1002 is now delivered"),
        ("Lives in Spain", "Lives in Valencia"),
        ("Lives in Camden", "Lives in London"),
        ("Lives in Leeds", "Moved to Linux"),
        ("Lives in Leeds", "Moved to England as a child"),
        ("Ran 5 km on the trail", "Ran 12 km on the trail"),
        ("surgery|Caesarean in 2016", "surgery|Caesarean in 2019"),
        ("vehicles|Owns a Toyota", "vehicles|Owns a Vespa"),
        ("Takes metformin and ramipril", "Stopped taking ramipril"),
        ("Takes metformin, ramipril", "Stopped taking ramipril"),
        ("Has no food allergies", "Allergic to latex"),
        ("phone|Phone number is 555 0100", "phone|Phone is a Galaxy A54"),
        ("company|Has an office in Madrid", "company|Has an office in Warsaw"),
        ("car|Drives a Mazda", "car|Car needs new tyres"),
        ("Takes metformin", "Stopped taking ramipril"),
        ("Takes metformin 500 mg", "Now takes ramipril 5 mg"),
        ("Prefers email for invoices", "Prefers SMS for alerts"),
    ],
)
def test_what_may_still_be_true_is_never_retired(old, new, vector):
    assert relation(old, new, vector) in (Relation.UNSURE, Relation.COMPATIBLE)


def test_a_new_fact_touches_only_the_fact_that_it_is_about():
    known = [fact(line) for line in ("Likes jazz", "Lives in Porto", "Her sister lives in Faro", "Has a cat")]
    assert list(judge(fact("Moved to Lisbon"), known)) == [1]
    assert judge(fact("Plays chess"), known) == {}


def test_a_fact_that_could_replace_several_replaces_none_and_marks_few():
    known = [fact(f"The cache timeout is {n} seconds") for n in range(10, 20)]
    verdicts = judge(fact("The cache timeout is 90 seconds"), known).values()
    assert [(v.relation, v.reason) for v in verdicts] == [(Relation.UNSURE, Reason.SEVERAL_MATCH)] * 3


def test_a_repeat_replaces_nothing_but_questions_what_came_between():
    verdicts = judge(fact("city|Lives in Porto"), [fact("city|Lives in Lisbon"), fact("city|Lives in Porto")])
    assert {n: v.relation for n, v in verdicts.items()} == {1: Relation.REPEATS, 0: Relation.UNSURE}


def test_a_policy_decides_whether_its_subjects_have_one_value():
    subjects = Subjects.of((Subject("mascot", ("team animal",)), Subject("plan", many=True)))
    known = [fact("mascot|An otter"), fact("Team_Animals|Also a heron"), fact("Likes otters")]
    verdicts = judge(fact("mascot|Bruno"), known, subjects)
    assert {n: v.relation for n, v in verdicts.items()} == {0: Relation.REPLACES, 1: Relation.REPLACES}
    assert relation("mascot|Yes", "team animal|yes", subjects=subjects) is Relation.REPEATS
    plans = "plan|On the Basic plan", "plan|On the Premium plan"
    assert relation(*plans) is Relation.REPLACES
    assert relation(*plans, subjects=subjects) is not Relation.REPLACES
    assert subjects.is_single("Team-Animal")
    assert not subjects.is_single("email")
    assert subjects.find("Lieferadresse").name == "shipping address"


def test_only_the_two_likeliest_repeats_are_embedded_again():
    asked = []

    def embed(texts):
        asked.extend(texts)
        return [ALIKE] * len(texts)

    new = fact("Has an allergy to sesame", ALIKE)
    judge(new, [fact("Lives in Porto", ALIKE), fact("Allergic to kiwi", ALIKE)], embed=embed)
    assert asked == []
    known = [fact(f"health|{who} allergic to sesame", ALIKE) for who in ("Is", "He is", "She is", "User is")]
    judge(new, known, embed=embed)
    assert sum(old.text in asked for old in known) == 2
    # Without a subject, the stored vector is the text's own.
    assert new.text not in asked


def test_vectors_count_only_when_both_facts_have_one_of_the_fitted_size():
    vectors = [(ALIKE, ALIKE), (ALIKE, None), (ALIKE * 2, ALIKE * 2)]
    levels = [compare(fact("Likes tea", one), fact("Likes rum", other)).level for one, other in vectors]
    assert levels == [Level.EMBEDDINGS, Level.WORDS, Level.WORDS]


@pytest.mark.parametrize(("level", "similarity"), [(Level.WORDS, None), (Level.EMBEDDINGS, 0.5)])
def test_the_weights_were_fitted_for_these_features(level, similarity):
    pair = Pair(fact("Likes tea"), fact("Likes rum"), STARTER)
    assert list(weights(level)["features"]) == list(inputs(pair, similarity))


WORDS = st.sampled_from(
    ["not", "order", "1", "2.5k", "²", "٣", "-free", "now", "is", "の", "万", "n't", "İ", "ﷺ"]
)
TEXTS = st.text(max_size=30) | st.lists(WORDS, max_size=8).map(" ".join)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(TEXTS, TEXTS, TEXTS)
def test_any_text_gets_a_verdict_and_repeats_itself(one, other, subject):
    assert 0 <= compare(Fact(one, subject), Fact(other)).score <= 1
    assert compare(Fact(one, subject), Fact(one, subject)).relation is Relation.REPEATS
