"""Made-up papers whose downloads follow a known rule."""

import numpy as np

from gateway.config import DAY
from gateway.models.predictor.cases import Case

LEVELS = {"glacier melt": 20, "neural network": 80, "dark matter": 320}
FILLER = [f"word{letter}{other}" for letter in "bcdfg" for other in "klmnp"]


def simulated(count, *, noise=0.3, levels=LEVELS):
    """One paper a day. Its count is its topic's level, times log-normal noise."""
    random = np.random.default_rng(0)
    topics = random.choice(list(levels), count)
    return [
        Case(
            id=f"p{number}",
            title=f"On {topic}",
            abstract=" ".join(random.choice(FILLER, 6)),
            authors=(f"Author {random.integers(30)}",),
            date=(20_000 + number) * DAY,
            downloads=float(round(levels[topic] * random.lognormal(0, noise))),
        )
        for number, topic in enumerate(topics)
    ]
