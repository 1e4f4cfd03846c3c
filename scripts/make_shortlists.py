"""Writes src/dragoman/models/families/t5_shortlists.json: the tokens that t5-small needs for German.

The model is the only source. It translates the sentences below, and a token ranks high if it is now and
then near the top of its choices.
"""

import base64
import json
from pathlib import Path

import ctranslate2
import numpy as np

from dragoman.engines.engines import Engines
from dragoman.models import Need
from dragoman.models.backends.vocabulary import read_tokens
from dragoman.models.families.t5 import T5
from dragoman.models.tasks import Sentence
from dragoman.settings import load

# French has none: there a list gained 8% in speed and lost 0.3 chrF, on 1,000 lines of news.
NAME, TARGETS, SIZE = "google-t5/t5-small", ("de",), 15_000
# Bonuses, in logits. The later parts of words spell names and loan words. Signs have no language.
PART, SIGN = 7, 100

SENTENCES = """
No, thank you, I have already eaten.
Yes! We will see each other again on Tuesday evening.
"Why did you not call me?" she asked her brother.
Please enter your password, and then press the green button.
The file could not be saved because the disk is full.
Click here to change your settings or to delete your account.
Parliament rejected the government's new budget by 312 votes to 280.
The minister said that the international talks would continue next month.
Police arrested two men after a fire in the northern part of the city.
The team won the league after a brilliant second half.
Prices rose by 4.5 percent in March, and many small companies closed.
Patients with a high fever should see a doctor and drink plenty of water.
The tenant must give three months' notice in writing.
Cut the onions, add salt and butter, and cook them slowly.
Our hotel is a short walk from the station, the old church and the beach.
Scientists have discovered a chemical process that stores solar energy.
He loved music, painting and long novels about the war.
It rained all night, and the children were cold, tired and hungry.
Modern industrial farming has changed the lives of poor families.
Tighten the four screws before you connect the cable to the motor.
I am sorry, but I do not understand what you mean.
Religious and political leaders came to the festival from many countries.
This soft cotton shirt is available in red, blue and black.
Students learn best when teachers listen to their questions.
""".strip().splitlines()


def logits(model: T5) -> np.ndarray:
    """A row for each step, relative to the token that was chosen."""
    sentences = [model.encode(Sentence(text, *model.pair)) for text in SENTENCES]
    results = ctranslate2.Translator(str(model.path)).translate_batch(
        sentences, beam_size=1, return_logits_vocab=True
    )
    steps = np.array([np.array(step) for result in results for step in result.logits[0]])
    return np.maximum(steps - steps.max(axis=1, keepdims=True), -200)


def shortlist(model: T5) -> str:
    tokens = read_tokens(model.path, "target")
    parts = np.array([not token.startswith("▁") for token in tokens])
    signs = np.array([not any(map(str.isalpha, token)) for token in tokens])
    score = np.percentile(logits(model), 99, axis=0) + PART * parts + SIGN * signs
    return base64.b64encode(np.packbits(np.argsort(np.argsort(-score)) < SIZE)).decode()


def main() -> None:
    library = Engines(load().models).library
    models = [library.get(Need.translator("en", target), NAME) for target in TARGETS]
    lists = {model.pair[1]: shortlist(model) for model in models}
    path = Path(__file__).parents[1] / "src/dragoman/models/families/t5_shortlists.json"
    path.write_text(json.dumps({NAME: lists}, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
