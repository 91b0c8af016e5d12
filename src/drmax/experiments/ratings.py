"""A table of ratings, such as MovieLens, replayed in time order."""

import os
from pathlib import Path

import numpy as np
from scipy import sparse

from drmax.arrays import as_count
from drmax.experiments.streams import Replay
from drmax.files.tables import read_table
from drmax.objectives.facility_location import FacilityLocation

_DAY = 86_400


class RatingReplay(Replay):
    """Each round, a batch of users comes, and each is worth their best rating among the items on show.

    A visit is the ratings that one user gave on one day; of two for one item, the later counts. A round's
    reward is a `FacilityLocation`: the mean over its visits.

    Args:
        path: A table with the columns userId, movieId, rating and timestamp (in seconds).
        items: How many of the most rated items to choose from.
        visits: How many visits make a round.

    Attributes:
        names: The items' ids, which name the coordinates.
    """

    def __init__(self, path: str | os.PathLike[str], items: int = 200, visits: int = 5) -> None:
        items, visits = as_count(items, "items"), as_count(visits, "visits")
        table = read_table(Path(path), required=("userId", "movieId", "rating", "timestamp"))
        user, (item, ids) = table.coded("userId")[0], table.coded("movieId")
        rating, time = table.numbers("rating", least=0), table.numbers("timestamp")

        popular = np.argsort(-np.bincount(item), kind="stable")[:items]
        kept = np.flatnonzero(np.isin(item, popular))
        kept = kept[np.argsort(time[kept], kind="stable")]
        user_days = np.column_stack([user[kept], time[kept] // _DAY])
        _, first, visit = np.unique(user_days, axis=0, return_index=True, return_inverse=True)
        cells = np.array([visit.ravel(), item[kept]])[:, ::-1]
        cells, latest = np.unique(cells, axis=1, return_index=True)
        ratings = sparse.csr_array((rating[kept[::-1][latest]], tuple(cells)), shape=(len(first), len(ids)))
        ratings = ratings[np.argsort(first)][:, popular]

        self.names = tuple(ids[position] for position in popular)
        batches = (ratings[start : start + visits] for start in range(0, len(first), visits))
        super().__init__([FacilityLocation(batch, 1 / batch.shape[0], self.names) for batch in batches])
