"""As many different sentence pairs as a test needs, put together from a few phrases."""

import random
from itertools import product

from dragoman.text.corpus.pairs import SentencePair

_LANGUAGES = ("en", "de", "fr")
_WHO = [
    ("The child", "Das Kind", "L'enfant"),
    ("My neighbour", "Mein Nachbar", "Mon voisin"),
    (
        "The woman from the old bakery",
        "Die Frau aus der alten Bäckerei",
        "La femme de la vieille boulangerie",
    ),
    ("Nobody", "Niemand", "Presque personne ne"),
    ("Our new teacher", "Unser neuer Lehrer", "Notre nouveau professeur"),
]
_DOES = [
    ("sees", "sieht", "voit"),
    ("buys", "kauft", "achète"),
    ("paints", "malt", "peint"),
    ("describes", "beschreibt", "décrit"),
    ("needs", "braucht", "demande"),
]
_WHAT = [
    ("a house", "ein Haus", "une maison"),
    ("the red bicycle", "das rote Fahrrad", "le vélo rouge"),
    ("a table with three legs", "einen Tisch mit drei Beinen", "une table à trois pieds"),
    ("the boat", "das Boot", "le bateau"),
    ("a small garden", "einen kleinen Garten", "un petit jardin"),
]
_WHY = [
    ("", "", ""),
    (" today", " heute", " aujourd'hui"),
    (" again", " wieder", " encore"),
    (", although it is raining", ", obwohl es regnet", ", bien qu'il pleuve"),
    (
        ", because the others have gone to the market and will not be back before the evening",
        ", weil die anderen zum Markt gegangen sind und nicht vor dem Abend zurück sein werden",
        ", parce que les autres sont partis au marché et ne reviendront pas avant le soir",
    ),
]


def pairs(count, source="en", target="de"):
    def sentence(phrases, language):
        return "{} {} {}{}.".format(*(phrase[_LANGUAGES.index(language)] for phrase in phrases))

    chosen = random.Random(0).sample(list(product(_WHO, _DOES, _WHAT, _WHY)), count)
    return [SentencePair(sentence(phrases, source), sentence(phrases, target)) for phrases in chosen]
