"""All that a sweep asks of a host. A cluster's workers have one too."""

from . import verify
from .plan import Batch, Sweep, Trial
from .rows import Row
from .solved import SolverBench
from .trials import PackedBench


class Bench:
    """Any number of threads may call it."""

    def __init__(self, sweep: Sweep) -> None:
        self._sweep = sweep
        self._packed = PackedBench(sweep)
        self._solved = SolverBench(sweep)

    def close(self) -> None:
        self._solved.close()
        self._packed.close()

    def run(self, batch: Batch) -> list[Row]:
        if self._sweep.solved:
            return self._solved.run(batch)
        return [self._packed.play(Trial(batch.point, number)) for number in batch.numbers]

    def verify(self, row: Row) -> Row:
        verdict = verify.check(self._sweep, self._packed, self._solved, row)
        return {key: row[key] for key in ("point", "trial", "seed")} | verdict._asdict()
