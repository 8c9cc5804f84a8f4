"""Made-up papers for the classifier's tests."""

import random

from gateway.models.classifier import Article

TOPICS = {
    "ice": "glacier moraine firn crevasse permafrost meltwater iceberg snowpack ablation calving",
    "bees": "hive pollen nectar queen drone forager waggle apiary brood colony",
    "pots": "sherd kiln glaze amphora burial excavation bronze tomb ceramic hoard",
    "hep-th": "supersymmetric string brane holographic gauge conformal duality anomaly instanton",
    "math.CO": "graph hypergraph colouring matching vertices permutations ramsey tree partitions",
}
FILLER = "season region sample record change rate large local early method value group".split()  # noqa: SIM905


def papers(topic, count, label=None, seed=0):
    """Papers on a topic, filed under it or under `label`."""
    chance = random.Random(f"{topic} {seed}")
    words = TOPICS[topic].split()

    def phrase(length):
        return " ".join(chance.choice(chance.choice([words, words, FILLER])) for _ in range(length))

    return [
        Article(
            f"On {phrase(6)}",
            f"We study the {phrase(12)}. Our results show {phrase(12)}.",
            authors=(f"A. {topic.title()}son{chance.randrange(5)}",),
            categories=(label or topic,),
        )
        for _ in range(count)
    ]
