"""The shop assistant's chats: what customers say, and what a model writes down from it."""

import random
from collections.abc import Iterator
from typing import NamedTuple

from memadmin.demo.desk import Customer

_NAMES = """
    Alma Lindgren, Ravi Menon, Carla Bianchi, Jakub Dvořák, Leila Mansour, Tom Fischer, Saskia de Wit, Emre Kaya,
    Niamh Doyle, Pau Ferrer, Ingrid Solberg, Kofi Mensah, Marta Nowak, Hugo Lefèvre, Yuki Tanaka, Anders Holm,
    Rosa Almeida, Viktor Szabó, Isla Murray, Tariq Aziz, Lena Hoffmann, Diego Serrano, Aino Korhonen, Bram Jansen,
    Giulia Conti, Owen Price, Dalia Petraitė, Milan Jovanović, Grace Okoro, Stefan Keller, Nora Haugen, Luc Moreau
"""
SHOPPERS = tuple(
    Customer(f"cus_{1101 + number}", name.strip(), "", "") for number, name in enumerate(_NAMES.split(","))
)


class Remark(NamedTuple):
    said: str
    subject: str
    written: str
    # Why a reviewer would say that it is wrong.
    wrong: str = ""
    # Whether the model quoted the customer, or drew a conclusion.
    is_quoted: bool = True


_FACTS = (
    Remark("I ride to work most days, about 9 km.", "commute", "Commutes about 9 km by bike"),
    Remark("I went tubeless last spring.", "tyres", "Runs tubeless tyres"),
    Remark("I always ride with flat pedals.", "pedals", "Rides with flat pedals"),
    Remark("The bike lives in our garage.", "storage", "Keeps the bike in a garage"),
    Remark("Our dog comes along in the front basket.", "pets", "Has a dog that rides in the front basket"),
    Remark("I ride with the local club on Sundays.", "club", "Rides with a local club on Sundays"),
    Remark("Dark green if you have it, that is my colour.", "colour", "Likes dark green"),
    Remark("I do my own brakes and gears.", "repairs", "Adjusts brakes and gears at home"),
    Remark("We go touring for two weeks every summer.", "touring", "Goes touring every summer"),
    Remark("I have a pair of panniers on the back.", "luggage", "Uses rear panniers"),
    Remark("I switched to chain wax and love it.", "chain care", "Waxes the chain"),
    Remark("I take the train a lot, so it has to be light.", "transport", "Often travels by train"),
)
_MISHEARD = (
    Remark("My sister races cyclocross.", "racing", "Races cyclocross", "That is the sister."),
    Remark("I sold the tandem years ago.", "other bikes", "Owns a tandem", "It was sold years ago."),
)
_SMALL_TALK = (
    Remark("It is pouring here today.", "", "Mentioned that it is raining"),
    Remark("Thanks, have a nice weekend!", "", "Thanked the assistant and said goodbye"),
    Remark("Lovely sunny morning here.", "", "Mentioned that the weather is sunny"),
)
_FOR_PEOPLE = (
    Remark("I think I took a medium last time.", "clothing size", "Wears jerseys in size M", is_quoted=False),
    Remark(
        "A 43, I believe, but it depends.", "shoe size", "Wears cycling shoes in size 43", is_quoted=False
    ),
    Remark("Please put the invoice in my company's name.", "invoices", "Wants invoices in a company's name"),
    Remark(
        "I was promised 15% off.", "discount", "Gets a 15% discount", "Nothing in the order notes says so."
    ),
    Remark("I have asthma, so steep hills are out.", "health", "Has asthma"),
    Remark("It is dark by the time I leave work.", "lights", "Often rides after dark", is_quoted=False),
)
_ONLY_ASKED = "They only asked a question."
GUESSES = (
    Remark("How heavy is the Heron?", "purchase plans", "Plans to buy a Heron", _ONLY_ASKED, False),
    Remark("Is the Kestrel made in Europe?", "purchase plans", "Plans to buy a Kestrel", _ONLY_ASKED, False),
    Remark("Does the Finch fit in a car?", "purchase plans", "Plans to buy a Finch", _ONLY_ASKED, False),
)
# One chat of which the model quoted nothing, so it all waits on the customer's card.
FOR_A_CARD = (
    Remark("We are in Ghent, near the station.", "city", "Lives in Ghent", is_quoted=False),
    Remark("Mudguards are a must for me.", "accessories", "Wants mudguards on every bike", is_quoted=False),
    Remark("Since last week we are in Leuven.", "city", "Moved to Leuven", is_quoted=False),
    Remark("Send any refund to my partner.", "refunds", "Refunds go to a partner's account", is_quoted=False),
)


def chats(dice: random.Random) -> Iterator[tuple[Customer, list[Remark]]]:
    """Nobody says the same thing twice. The first shopper has a story of her own."""
    unsaid = {shopper: dice.sample(_FACTS, len(_FACTS)) for shopper in SHOPPERS[1:]}
    extras = {shopper: dice.sample(_FOR_PEOPLE, len(_FOR_PEOPLE)) for shopper in unsaid}
    while True:
        for shopper in dice.sample(list(unsaid), len(unsaid)):
            remarks = [unsaid[shopper].pop() for _ in range(dice.randint(1, 2))]
            remarks += [extras[shopper].pop()] if dice.random() < 0.4 else []
            remarks += [dice.choice(_MISHEARD)] if dice.random() < 0.06 else []
            remarks += [dice.choice(_SMALL_TALK)] if dice.random() < 0.3 else []
            yield shopper, remarks
