"""The words of a complaint that could point to a memory, in any language, and the terms that are like them."""

import re
from collections import defaultdict
from collections.abc import Iterable

from rapidfuzz.distance import Prefix

from memadmin.core.text import search, terms

# Search keeps these, but any conversation has them.
_FILLER = frozenset(
    terms.text_terms(
        """about after again all already also always any anything ask asked back before can cannot could customer
        don't even get give go got hello help here hi just know let like make may more much must need never no
        nobody not nothing now okay only please really right said say see shall should something sorry still sure
        take tell thank thanks thing think told too try use user very want went will would wrong yes yet"""
    )
)
# The same for German, Spanish, French, Italian, Portuguese, Dutch, Polish, Russian and Turkish.
_OTHER_FILLER = [
    frozenset(terms.text_terms(words))
    for words in (
        """aber als auch auf aus bei bin bitte das dass dem den der des die doch ein eine einem einen einer einmal
        falsch für gesagt habe haben hat ich ihr ihre immer ist kann kein keine keinen mal mehr mein meine meinen
        mich mir mit nach nicht nie noch nur oder schon sehr sich sie sind und uns vom von war warum wenn werden
        wie wieder wir wird wurde zum zur du er es im um zu""",
        """al como con cuando de del dice dicho dije el en era es esa ese eso esta este esto estoy fue ha han hay
        he la las le les lo los más mi mis muy nada ni nos nunca para pero por porque que quiero se ser sin son soy
        su sus tengo tiene todo un una uno vez ya yo""",
        """ai au aux avec ce cela ces cette dans de déjà des dit du elle en encore est et être été fait faux il
        jamais je la le les ma mais mes moi mon ne nous ont ou par pas plus pour pourquoi qu que qui rien sa se ses
        son sont suis sur tout très un une veut veux votre vous vrai""",
        """alla anche che chi ci come con cosa da dal dei del della detto di gli già ha hanno ho il io la le lo ma
        mai mi mia mio nel nella non per perché più questa questo si sono su sua suo un una uno vero vuole""",
        """ao com da das de disse dos ela ele em essa esse esta este estou eu foi isso isto já lhe mais mas meu
        minha muito na não nas nos nunca os para pela pelo por porque que quer quero se sem seu sou sua tem tenho
        um uma""",
        """aan al als ben bij dat de deze die dit een en er geen gezegd heb hebben heeft het hij ik je maar meer met
        mij mijn naar niet nog nooit om ook op te uit van voor waarom wat wel wil wordt ze zijn""",
        """ale bo był była czy dla jak jest jestem jego już ja ma mam mi mnie moja moje mój na nie nigdy od po przez
        się tak tam tego tylko za że żeby""",
        """а без бы был была было в вы да для его если есть ещё же за и из или как ко меня мне мой моя мы на не
        нет никогда но он она от по почему при с так там то только у уже что это этого этом я""",
        "ama bana ben benim bir bu çok da daha de değil gibi hiç için ile mi ne neden var ve yok",
    )
]
# Some are words of English, such as "hat" and "van", so a list applies only to a text that has this many of it.
_SHOWS_A_LANGUAGE = 2
# In Japanese, these mostly spell the grammar.
_HIRAGANA = re.compile("[\u3041-\u3096]")
# Words are alike if they start with this many letters, and either one more or all but an ending of the shorter.
_ROOT, _ENDING = 5, 2
_ALIKE = 0.75


def telling_words(text: str) -> dict[str, str]:
    """Each search term that is no filler, with the word that it was first written as."""
    found: dict[str, str] = {}
    for unspaced, word in dict.fromkeys(terms.TOKEN.findall(terms.as_written(text))):
        if unspaced:
            # A whole sentence, so its terms stand for themselves.
            wanted = (
                each.ways[0][0] for each in search.parse_query(_HIRAGANA.sub(" ", unspaced)) if each.required
            )
            found |= {term: term for term in wanted}
        elif len(word) > 2 or word.isupper() or not word.isalpha():
            found |= {term: word for term in terms.text_terms(word) if term not in found}
    every = set(terms.text_terms(text))
    filler = _FILLER.union(*(each for each in _OTHER_FILLER if len(each & every) >= _SHOWS_A_LANGUAGE))
    return {term: word for term, word in found.items() if term not in filler}


class Vocabulary:
    """Finds a word in another form, or at the end of a compound, without knowing its language."""

    def __init__(self, held: Iterable[str]) -> None:
        self._by_start: dict[str, list[str]] = defaultdict(list)
        self._by_end: dict[str, list[str]] = defaultdict(list)
        for term in filter(_has_root, held):
            self._by_start[term[:_ROOT]].append(term)
            self._by_end[term[-_ROOT:]].append(term)

    def like(self, term: str) -> dict[str, float]:
        """The term itself, and those like it, which count for less."""
        if not _has_root(term):
            return {term: 1}
        forms = (
            other
            for other in self._by_start[term[:_ROOT]]
            if Prefix.similarity(term, other) >= min(_ROOT + 1, len(term) - _ENDING, len(other) - _ENDING)
        )
        ends = (
            other for other in self._by_end[term[-_ROOT:]] if other.endswith(term) or term.endswith(other)
        )
        return dict.fromkeys([*forms, *ends], _ALIKE) | {term: 1}


def _has_root(term: str) -> bool:
    return len(term) >= _ROOT and term.isalpha()
