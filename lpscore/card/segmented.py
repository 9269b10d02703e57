"""The cards inside a segmented card."""

from dataclasses import replace

from lpscore.card.bins import Bins
from lpscore.card.characteristic import Characteristic
from lpscore.card.crossed import CrossedBins
from lpscore.card.scorecard import Scorecard


def segment_cards(card: Scorecard) -> tuple[Bins, list[Scorecard]] | None:
    """The split and each segment's own card, or None if the card is not segmented."""
    crossed = [(c, c.bins) for c in card.characteristics if isinstance(c.bins, CrossedBins)]
    within = [(c, bins) for c, bins in crossed if bins.only is not None]
    if not within:
        return None
    split = card[within[0][1].first.name]
    cards = []
    for code, points in enumerate(split.points):
        in_segment = [(c, bins) for c, bins in within if bins.only == code]
        own = [Characteristic(bins.second, c.points[:-1], c.unseen) for c, bins in in_segment]
        cards.append(replace(card, base=card.base + points, characteristics=own))
    return split.bins, cards
