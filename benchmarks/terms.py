"""A glossary's terms in news: how many are used, what they do to chrF, and what they cost.

Each sentence is a request with its own terms. The guide's settings were chosen on the first half of the file,
and this reports on the second.
"""

import json
import statistics
from collections import defaultdict

import builds
import corpus
import report

ROUNDS = 3


def is_used(term: str, translation: str) -> bool:
    """By its words' stems. This is cruder than the product's own check, and shares nothing with it."""
    return all(word[: max(4, len(word) - 2)] in translation.lower() for word in term.lower().split())


def main() -> None:
    data = corpus.parser(__doc__).parse_args().data
    rows = [json.loads(line) for line in (data / "terms/iate.jsonl").read_text(encoding="utf-8").splitlines()]
    tuning, rows = rows[: len(rows) // 2], rows[len(rows) // 2 :]

    def asked(lines: list[dict], with_terms: bool) -> list[tuple[str, dict | None]]:
        return [
            (each["source"], {t["en"]: t["de"] for t in each["terms"]} if with_terms else None)
            for each in lines
        ]

    seconds, outputs = defaultdict(list), {}
    with builds.release().host("requesting:Requests") as release:
        _, outputs["The release's masks"] = release("translate", asked(rows, True))
    with builds.TODAY.host("requesting:Requests") as today:
        today("translate", asked(tuning[:50], True))
        for name in ["No glossary", "Terms as guides"] * ROUNDS:
            took, outputs[name] = today("translate", asked(rows, name != "No glossary"))
            seconds[name].append(took)
    scores = {name: corpus.chrf([row["reference"] for row in rows], own) for name, own in outputs.items()}
    used = {
        name: 100
        * statistics.fmean(
            is_used(t["de"], text) for row, text in zip(rows, own, strict=True) for t in row["terms"]
        )
        for name, own in outputs.items()
    }
    cost = {name: sum(own) / sum(seconds["No glossary"]) for name, own in seconds.items()}
    report.table(
        [f"{len(rows)} sentences", "Terms used", "chrF", "Time"],
        [
            [name, f"{used[name]:.1f}%", f"{scores[name]:.2f}", f"{cost[name]:.2f}×" if name in cost else ""]
            for name in sorted(outputs, key=used.get)
        ],
    )
    guided = scores["Terms as guides"]
    report.verdicts(
        {
            "95% of terms used": used["Terms as guides"] >= 95,
            "chrF above no glossary": guided > scores["No glossary"],
            "chrF above the release's masks": guided > scores["The release's masks"],
            "at most 1.1 times the time": cost["Terms as guides"] <= 1.1,
        }
    )


if __name__ == "__main__":
    main()
