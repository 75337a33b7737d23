"""The made-up customers."""

import unicodedata
from typing import NamedTuple


class Customer(NamedTuple):
    id: str
    name: str
    city: str
    bike: str

    @property
    def email(self) -> str:
        plain = unicodedata.normalize("NFKD", self.name).encode("ascii", "ignore").decode()
        return f"{'.'.join(plain.lower().split())}@example.com"


_PEOPLE = (
    ("Maya Ferreira", "Lisbon", "Wren city bike, size M"),
    ("Tomas Novak", "Brno", "Kestrel gravel bike, 56 cm"),
    ("Aiko Mori", "Düsseldorf", "Finch folding bike"),
    ("Daniel Adeyemi", "Manchester", "Heron cargo bike with two child seats"),
    ("Sofia Rossi", "Bologna", "Wren e-bike, step-through frame"),
    ("Lars Eriksen", "Aarhus", "Heron cargo bike"),
    ("Priya Nair", "Dublin", "Swift road bike, 52 cm"),
    ("Mateo Álvarez", "Valencia", "Kestrel gravel bike, 58 cm"),
    ("Hannah Weber", "Freiburg", "Wren e-bike, size S"),
    ("Omar Haddad", "Lyon", "Finch folding bike"),
    ("Elin Berg", "Malmö", "Wren city bike, size L"),
    ("Piotr Zielinski", "Gdańsk", "Swift road bike, 58 cm"),
    ("Chloé Martin", "Nantes", "Heron cargo bike with a rain tent"),
    ("Samuel Osei", "Rotterdam", "Wren e-bike, size L"),
    ("Ines Duarte", "Coimbra", "Kestrel gravel bike, 50 cm"),
    ("Felix Braun", "Graz", "Swift road bike, 56 cm"),
    ("Noor Bakker", "Utrecht", "Wren city bike, size M"),
    ("Mei Chen", "Antwerp", "Finch folding e-bike"),
    ("Oliver Hughes", "Bristol", "Kestrel gravel bike, 54 cm"),
    ("Katja Virtanen", "Tampere", "Wren city bike with winter tyres"),
    ("Yusuf Demir", "Cologne", "Heron cargo e-bike"),
    ("Lucia Moreno", "Seville", "Swift road bike, 49 cm"),
    ("Andrei Popescu", "Cluj", "Kestrel gravel bike, 56 cm"),
    ("Freya Walsh", "Galway", "Wren e-bike, size M"),
    ("Nikos Pappas", "Thessaloniki", "Finch folding bike"),
    ("Eva Horvat", "Ljubljana", "Wren city bike, size S"),
    ("Marc Dubois", "Geneva", "Swift road bike, 54 cm"),
    ("Amara Diallo", "Brussels", "Heron cargo bike"),
    ("Henrik Dahl", "Bergen", "Kestrel gravel e-bike, 58 cm"),
    ("Zofia Kral", "Bratislava", "Wren city bike, size M"),
)
CUSTOMERS = tuple(Customer(f"cus_{1001 + number}", *person) for number, person in enumerate(_PEOPLE))
# The customer whose e-mail asks for SMS. The demo's sample call and portal link are hers.
FEATURED = CUSTOMERS[0].id
