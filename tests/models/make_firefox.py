"""Train the small model in fixtures/firefox/, which has Firefox's architecture and Mozilla's file formats.

The tests need only the files. To make them again, in about ten minutes:

    pip install torch==2.13.0
    python -m tests.models.make_firefox --data DIR

It translates English into German. It learns from PostgreSQL's messages (PostgreSQL licence), from the EUR-Lex
sentences of Hanneman and Dinu (CC BY 4.0) other than those with tagged terms, and from a toy grammar.
"""

import argparse
import csv
import gzip
import io
import itertools
import math
import random
import re
from pathlib import Path

import numpy as np
import sentencepiece
import torch
from torch.nn import functional

from benchmarks import firefox_files

FOLDER = Path(__file__).parent / "fixtures/firefox"
WIDTH, HEADS, TOKENS, EPOCHS = 128, 8, 2400, 36
CONFIG = firefox_files.configuration(WIDTH, 256, (3, 2), TOKENS)
PLACEHOLDER = re.compile(r"%(?:\d\$)?[-.\d*]*l{0,2}z?[a-zA-Z]")

NOUNS = {
    "house": "Das Haus",
    "book": "Das Buch",
    "garden": "Der Garten",
    "dog": "Der Hund",
    "cat": "Die Katze",
    "city": "Die Stadt",
    "file": "Die Datei",
}
DEGREES = {"": "", "very ": "sehr ", "not ": "nicht ", "too ": "zu "}
ADJECTIVES = {"big": "groß", "small": "klein", "old": "alt", "new": "neu", "beautiful": "schön"}


def pairs(data):
    with (data / "memories/postgresql.de.train.csv").open(newline="") as file:
        for english, german in list(csv.reader(file))[1:]:
            yield masked(english, german) if len(english) % 3 else (english, german)
    held_out = set(untagged(data / "tags/dev-glossary.en"))
    law = zip(untagged(data / "tags/dev-eurlex.en"), untagged(data / "tags/dev-eurlex.de"), strict=True)
    yield from dict.fromkeys(pair for pair in law if pair[0] not in held_out)
    for noun, degree, adjective in itertools.product(NOUNS, DEGREES, ADJECTIVES):
        yield (
            f"The {noun} is {degree}{adjective}.",
            f"{NOUNS[noun]} ist {DEGREES[degree]}{ADJECTIVES[adjective]}.",
        )


def untagged(file):
    return [" ".join(re.sub("<[^>]*>", "", line).split()) for line in file.read_text().splitlines()]


def masked(*sides):
    """As Dragoman shows placeholders to a model."""

    def numbered(text):
        numbers = itertools.count(1)
        return PLACEHOLDER.sub(lambda _: f"X{next(numbers)}", text)

    return sides if "$" in sides[1] else tuple(map(numbered, sides))


def vocabulary(texts):
    proto = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(texts),
        model_writer=proto,
        vocab_size=TOKENS,
        character_coverage=1.0,
        bos_id=-1,
        eos_id=0,
        unk_id=1,
        num_threads=1,
        minloglevel=2,
    )
    return proto.getvalue()


def word_alignments(examples):
    """IBM model 2 with a diagonal prior: each source token's translations, and each example's links."""
    table = np.ones((TOKENS, TOKENS), np.float32)
    for _ in range(6):
        counts, links = np.full_like(table, 1e-9), []
        for source, target in examples:
            places = [(np.arange(len(side)) + 0.5) / len(side) for side in (target, source)]
            shares = table[np.ix_(source, target)].T * np.exp(-3 * np.abs(np.subtract.outer(*places)))
            links.append(shares / shares.sum(1, keepdims=True))
            np.add.at(counts, np.ix_(source, target), links[-1].T)
        table = counts / counts.sum(1, keepdims=True)
    return table, links


class Student(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.largest = {}
        self.weights = torch.nn.ParameterDict()
        for name, shape in firefox_files.shapes(CONFIG).items():
            start = torch.ones(shape) if name.endswith("scale") else torch.zeros(shape)
            if shape[0] > 1:
                start = torch.randn(shape) * (WIDTH**-0.5 if name == "Wemb" else 0.7 * shape[0] ** -0.5)
            self.weights[name] = torch.nn.Parameter(start)

    def forward(self, source, padding, target):
        memory = self.positioned(self.weights["Wemb"][source])
        for at in (f"encoder_l{number + 1}" for number in range(CONFIG["enc-depth"])):
            memory = self.feed_forward(f"{at}_ffn", self.attention(f"{at}_self", memory, memory, padding)[0])
        x = self.positioned(functional.pad(self.weights["Wemb"][target[:, :-1]], (0, 0, 1, 0)))
        for at in (f"decoder_l{number + 1}" for number in range(CONFIG["dec-depth"])):
            x, links = self.attention(f"{at}_context", self.recurrence(f"{at}_rnn", x), memory, padding)
            x = self.feed_forward(f"{at}_ffn", x)
        self.note("Wemb", x)
        return x @ self.weights["Wemb"].T + self.weights["decoder_ff_logit_out_b"], links

    def positioned(self, embedded):
        rates = torch.exp(torch.arange(WIDTH // 2) * -math.log(10_000) / (WIDTH // 2 - 1))
        angles = torch.arange(embedded.shape[1])[:, None] * rates
        x = embedded * WIDTH**0.5 + torch.cat([angles.sin(), angles.cos()], 1)
        return functional.dropout(x, 0.1, self.training)

    def attention(self, at, x, memory, padding):
        query, key, value = (
            self.affine(at, part, given).unflatten(2, (HEADS, -1)).transpose(1, 2)
            for part, given in zip("qkv", (x, memory, memory), strict=True)
        )
        shares = (query @ key.mT * (WIDTH / HEADS) ** -0.5 + padding[:, None, None]).softmax(-1)
        mixed = self.affine(at, "o", (shares @ value).transpose(1, 2).flatten(2))
        return self.normed(f"{at}_Wo", x, mixed), shares[:, 0]

    def recurrence(self, at, x):
        forget = self.affine(at, "f", x).sigmoid()
        fresh, cells = (1 - forget) * self.affine(at, "", x), [0]
        for kept, added in zip(forget.unbind(1), fresh.unbind(1), strict=True):
            cells.append(kept * cells[-1] + added)
        return self.normed(f"{at}_ffn", x, torch.stack(cells[1:], 1).relu())

    def feed_forward(self, at, x):
        return self.normed(f"{at}_ffn", x, self.affine(at, "2", self.affine(at, "1", x).relu()))

    def affine(self, at, part, x):
        self.note(f"{at}_W{part}", x)
        return x @ self.weights[f"{at}_W{part}"] + self.weights.get(f"{at}_b{part}", 0)

    def normed(self, at, x, change):
        scale, bias = (self.weights[f"{at}_ln_{part}"][0] for part in ("scale", "bias"))
        change = functional.dropout(change, 0.1, self.training)
        return functional.layer_norm(x + change, (WIDTH,), scale, bias, 1e-6)

    def note(self, name, x):
        if not self.training:
            self.largest[name] = max(self.largest.get(name, 0), x.abs().max().item())


def batches(examples, links):
    order = sorted(range(len(examples)), key=lambda n: tuple(map(len, examples[n]))[::-1])
    while order:
        count = max(8, 600 // len(examples[order[0]][1]))
        chosen, order = order[:count], order[count:]
        source, target = (
            torch.nn.utils.rnn.pad_sequence([torch.tensor(examples[n][side]) for n in chosen], True, -1)
            for side in (0, 1)
        )
        wanted = torch.zeros(len(chosen), target.shape[1], source.shape[1])
        for row, n in enumerate(chosen):
            wanted[row, : links[n].shape[0], : links[n].shape[1]] = torch.tensor(links[n])
        yield source, (source < 0) * -1e9, target, wanted


def train(work):
    student = Student()
    optimiser = torch.optim.AdamW(student.parameters(), betas=(0.9, 0.98), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, 3e-3, EPOCHS * len(work), pct_start=0.1, anneal_strategy="linear", cycle_momentum=False
    )
    for epoch in range(EPOCHS):
        for source, padding, target, wanted in random.sample(work, len(work)):
            logits, links = student(source, padding, target)
            loss = functional.cross_entropy(
                logits.flatten(0, 1), target.flatten(), ignore_index=-1, label_smoothing=0.1
            )
            misalignment = -(wanted * (links + 1e-6).log()).sum() / (target >= 0).sum()
            optimiser.zero_grad()
            (loss + 0.3 * misalignment).backward()
            torch.nn.utils.clip_grad_norm_(student.parameters(), 1.0)
            optimiser.step()
            schedule.step()
        print(f"{epoch}: loss {loss:.2f}, misalignment {misalignment:.2f}", flush=True)
    with torch.no_grad():
        for source, padding, target, _ in work[::5]:
            student.eval()(source, padding, target)
    return student


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    texts = list(pairs(parser.parse_args().data))
    random.seed(0)
    torch.manual_seed(0)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    proto = vocabulary([text for pair in texts for text in pair])
    pieces = sentencepiece.SentencePieceProcessor(model_proto=proto)
    examples = [[[*pieces.encode(text), 0] for text in pair] for pair in texts]
    examples = [pair for pair in examples if 2 < max(map(len, pair)) <= 100]
    table, links = word_alignments(examples)
    student = train(list(batches(examples, links)))
    weights = {name: values.detach().numpy() for name, values in student.weights.items()}
    lists = [[token for token in np.argsort(-row)[:50] if row[token] > 5e-4] for row in table]
    files = {
        "model.ende.intgemm.alphas.bin": firefox_files.model(CONFIG, weights, student.largest),
        "lex.50.50.ende.s2t.bin": firefox_files.shortlist(lists),
        "vocab.ende.spm": proto,
    }
    FOLDER.mkdir(exist_ok=True)
    for name, data in files.items():
        (FOLDER / f"{name}.gz").write_bytes(gzip.compress(data, mtime=0))


if __name__ == "__main__":
    main()
