"""A permutation statistic with a sign, turned toward the test's alternative."""

from abc import abstractmethod

from corrpower_worker.arrays import Floats, Ints, Positions
from corrpower_worker.association.kinds import CorrelationTest
from corrpower_worker.data.batch import Batch
from corrpower_worker.lazy import lazy
from corrpower_worker.permutation.statistic import Statistic


class SignedStatistic(Statistic):
    def __init__(self, batch: Batch, test: CorrelationTest) -> None:
        super().__init__(batch)
        self._test = test

    @abstractmethod
    def signed(self, rows: Ints, orders: Positions) -> Floats: ...

    def values(self, rows: Ints, orders: Positions) -> Floats:
        return self._test.toward_alternative(self.signed(rows, orders))

    @lazy
    def reported(self) -> Floats:
        return self.signed(self.batch.rows, self.batch.pairing[:, None]).ravel()

    @lazy
    def observed(self) -> Floats:
        return self._test.toward_alternative(self.reported)
