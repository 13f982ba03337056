"""A model in the place of raters: planning its comparisons, running them, and checking its answers."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import islice

import filelock
import numpy as np
import pandas as pd
from scipy import special

from streetsense.errors import InputError, NotEnoughDataError, ServiceError
from streetsense.perception.calibration import on_scale
from streetsense.perception.fitting.accuracy import PEOPLE
from streetsense.perception.fitting.local_anchors import Built, build_anchors
from streetsense.perception.judge.client import RETRIES, Endpoint, Judge, PassingServiceError
from streetsense.perception.judge.prompt import CANNOT_TELL, FIRST, REFUSED, SECOND, UNREADABLE, question_for
from streetsense.perception.votes.answers import EQUAL, LEFT, RIGHT
from streetsense.perception.votes.polls import Poll
from streetsense.perception.votes.ranking import BRADLEY_TERRY, choices_in, rank
from streetsense.perception.wording import Criteria
from streetsense.system.atomic import alone
from streetsense.system.progress import Progress, silent

OPPONENTS = 40
CONCURRENCY = 4
MOST_CONCURRENT = 64
# A coin agrees with itself in half of all pairs. A judge must reach this, and beat the coin beyond doubt.
LEAST_CONSISTENCY = 0.65
# After this many answers, a judge that is plainly useless is stopped before it costs more.
TRIAL_REQUESTS = 80
# "Beyond doubt": a coin would agree as often with at most this probability.
_CHANCE_LEVEL = 0.01
# "Plainly useless": fewer than this share of its replies can be read, or a judge of the least consistency
# would agree as seldom with less than this probability.
_LEAST_USABLE_SHARE = 0.1
_HOPELESS_LEVEL = 1e-4
_FAILURES_IN_A_ROW = 5
# The first release stored empty replies, and those with reasoning left in, for good.
_NO_REPLY = f"choice = '{UNREADABLE}' AND (reason = '' OR reason LIKE '%</think>%')"


@dataclass(frozen=True)
class JudgeRun:
    """One model, asked one question about one poll's photos."""

    poll: Poll
    endpoint: Endpoint
    dimension: str
    criteria: Criteria
    opponents: int = OPPONENTS

    @property
    def question(self) -> str:
        """Answers are kept under this, so they are reused only for the same model and the same words."""
        text = f"{self.endpoint.model}\n{question_for(self.criteria)}"
        return hashlib.sha256(text.encode()).hexdigest()[:16]

    def verdicts(self) -> pd.DataFrame:
        """The stored replies: `first`, `second`, `choice` and `reason`."""
        with self.poll.transaction() as database:
            query = (
                "SELECT first, second, choice, reason FROM verdicts "
                f"WHERE question = ? AND NOT ({_NO_REPLY}) ORDER BY rowid"
            )
            return pd.read_sql(query, database, params=[self.question]).astype({"first": int, "second": int})

    def pending(self) -> list[tuple[int, int]]:
        """The requests still to send, each pair's two orders together."""
        verdicts = self.verdicts()
        done = set(zip(verdicts["first"], verdicts["second"], strict=True))
        pairs = filter(
            self.poll.withdrawn().isdisjoint, opponent_pairs(len(self.poll.photos), self.opponents)
        )
        return [request for pair in pairs for request in (pair, pair[::-1]) if request not in done]

    def forget(self) -> int:
        """Delete this model's replies to this question, so that it is asked afresh. Returns their number."""
        with self.poll.transaction() as database:
            return database.execute("DELETE FROM verdicts WHERE question = ?", [self.question]).rowcount

    def statement(self) -> str:
        """What starting would do. It is shown before anything is sent, and refuses a hopeless run."""
        if self.poll.sample.image_at is None:
            raise NotEnoughDataError(
                f"A judge needs the photos, and the poll {self.poll.name} has only links to some: make a "
                "poll from a folder, or from a study whose photos are on this computer."
            )
        stored = len(self.verdicts())
        if stored >= TRIAL_REQUESTS and self.pending() and _is_hopeless(report := report_on(self)):
            raise NotEnoughDataError(
                f"Nothing more is sent to {self.endpoint.model}, after {stored:,} replies. "
                f"{report.objection} To try it afresh, forget its replies."
            )
        return (
            f"This sends {len(self.pending()):,} requests, each with two of the poll's "
            f"{len(self.poll.photos):,} photos, to {self.endpoint.model} at {self.endpoint.destination}."
            + (f" The {stored:,} answers already stored are not asked again." if stored else "")
        )


@dataclass(frozen=True)
class JudgeReport:
    """Shares are NaN where there is nothing to count. `votes` is a table of answers, a row a pair."""

    choices: Counter[str]
    first_share: float
    pairs: int
    consistency: float
    votes: pd.DataFrame
    people_choices: int
    people_agreement: float
    people_correlation: float
    # People's and the judge's scores for the photos that both have judged.
    shared_scores: pd.DataFrame

    @property
    def agreed(self) -> int:
        """The pairs in which it chose the same photo in both orders."""
        return round(self.consistency * self.pairs) if self.pairs else 0

    @property
    def objection(self) -> str:
        """Why this judge yields no rating set, or "" if it does."""
        agreed = self.agreed
        if self.pairs and self.consistency < LEAST_CONSISTENCY:
            return (
                f"The judge chose the same photo in both orders in only {agreed:,} of {self.pairs:,} pairs, "
                f"and {LEAST_CONSISTENCY:.0%} is needed: try a stronger model."
            )
        if not agreed or special.bdtrc(agreed - 1, self.pairs, 0.5) > _CHANCE_LEVEL:
            return (
                f"The judge decided only {self.pairs:,} pairs, too few to rule out chance: check its replies."
            )
        return ""

    def sentences(self) -> list[str]:
        counts = ", ".join(
            f"{self.choices[c]:,} {c}" for c in (FIRST, SECOND, CANNOT_TELL, REFUSED, UNREADABLE)
        )
        lines = [f"Replies: {counts}."]
        if not np.isnan(self.first_share):
            lines.append(
                f"Position bias: it chose the first photo {self.first_share:.0%} of the time; 50% is fair."
            )
        if self.pairs:
            lines.append(
                f"It agreed with itself across orders in {self.consistency:.0%} of {self.pairs:,} pairs."
            )
        if not self.people_choices:
            return [
                *lines,
                "Agreement with people is unknown: none of their choices can be checked against it.",
            ]
        people = f"Its ranking fits {self.people_agreement:.0%} of {self.people_choices:,} choices by people"
        known = not np.isnan(self.people_correlation)
        return [
            *lines,
            people + (f", and correlates {self.people_correlation:.2f} with theirs." if known else "."),
        ]


def opponent_pairs(photos: int, opponents: int) -> list[tuple[int, int]]:
    """Pairs that give every photo that many opponents, rounded up to an even number, and connect them all.

    The photos stand in a shuffled ring and each round meets those some steps away, so asking for more
    opponents later only adds pairs.
    """
    if opponents < 1:
        raise InputError("Each photo needs at least one opponent: the paper uses 40.")
    rng = np.random.default_rng(0)
    ring = rng.permutation(photos)
    steps = [1, *rng.permutation(np.arange(2, photos // 2 + 1))][: (opponents + 1) // 2]
    pairs = np.sort(np.concatenate([np.column_stack([ring, np.roll(ring, step)]) for step in steps]), axis=1)
    return list(dict.fromkeys(map(tuple, pairs.tolist())))


def run_judge(
    run: JudgeRun, *, concurrency: int = CONCURRENCY, retries: int = RETRIES, progress: Progress = silent
) -> JudgeReport:
    """Send the pending requests. Each reply is stored as it arrives, so running again never pays twice."""
    if not 1 <= concurrency <= MOST_CONCURRENT:
        raise InputError(f"Send between 1 and {MOST_CONCURRENT} requests at once.")
    run.statement()
    lock = filelock.FileLock(run.poll.path.with_name(f".{run.poll.name}.{run.question}.lock"))
    with (
        alone(lock, "This judge is running already: wait for it, or stop it."),
        closing(Judge(run.endpoint, run.criteria, retries=retries)) as judge,
    ):
        pending = run.pending()
        trial = max(0, TRIAL_REQUESTS - len(run.verdicts()))
        failures: list[ServiceError] = []
        for start, requests in ((0, pending[:trial]), (trial, pending[trial:])):
            if start == trial and requests and not failures and _is_hopeless(report_on(run)):
                break
            for done in _sending(run, judge, requests, concurrency, failures):
                progress(
                    (start + done) / len(pending), f"Judging, {start + done:,} of {len(pending):,} requests"
                )
    if failures:
        raise ServiceError(f"{len(failures):,} requests failed. {failures[-1]} Run again to send only those.")
    return report_on(run)


def _sending(
    run: JudgeRun,
    judge: Judge,
    requests: list[tuple[int, int]],
    concurrency: int,
    failures: list[ServiceError],
) -> Iterator[int]:
    """Yield the number finished. Nothing is queued, so on leaving only the requests in flight are awaited."""
    question = run.question

    def send(first: int, second: int) -> None:
        one, other = run.poll.picture(first), run.poll.picture(second)
        if not (one and other):  # withdrawn since the run began
            return
        reply = judge.ask(one, other)
        with run.poll.transaction() as database:
            row = (question, first, second, *reply, run.endpoint.model, run.dimension)
            database.execute("INSERT OR REPLACE INTO verdicts VALUES (?,?,?,?,?,?,?)", row)

    waiting = enumerate(requests)
    done = 0
    flying: dict[Future[None], int] = {}
    # Counted in the order of sending: a slow answer to an early request is no sign that an outage is over.
    last_answered = -1
    failed: list[int] = []
    with ThreadPoolExecutor(concurrency) as pool:
        while True:
            for number, request in islice(waiting, concurrency - len(flying)):
                flying[pool.submit(send, *request)] = number
            if not flying:
                return
            for future in wait(flying, return_when=FIRST_COMPLETED).done:
                number = flying.pop(future)
                done += 1
                try:
                    future.result()
                    last_answered = max(last_answered, number)
                except ServiceError as error:
                    failures.append(error)
                    failed = [sent for sent in (*failed, number) if sent > last_answered]
                    if len(failed) >= _FAILURES_IN_A_ROW or not isinstance(error, PassingServiceError):
                        raise ServiceError(
                            f"{error} The answers so far are kept: run again to go on."
                        ) from None
            yield done


def _is_hopeless(report: JudgeReport) -> bool:
    """Nearly nothing is readable, or the consistency is far too low to recover."""
    usable = sum(report.choices[choice] for choice in (FIRST, SECOND, CANNOT_TELL))
    if usable < _LEAST_USABLE_SHARE * report.choices.total():
        return True
    return bool(
        report.pairs and special.bdtr(report.agreed, report.pairs, LEAST_CONSISTENCY) < _HOPELESS_LEVEL
    )


def report_on(run: JudgeRun) -> JudgeReport:
    """Join each pair's two orders: the same photo twice is a win, and each photo once is a tie.

    A pair with a refusal, an unreadable reply or "cannot tell" gives no vote.
    """
    verdicts = run.verdicts()
    choices = Counter(verdicts["choice"])
    readable = verdicts[verdicts["choice"].isin([FIRST, SECOND, CANNOT_TELL])]
    both = readable[readable["first"] < readable["second"]].merge(
        readable, left_on=["first", "second"], right_on=["second", "first"], suffixes=("", "_swapped")
    )
    forward = both["choice"].map({FIRST: LEFT, SECOND: RIGHT}).astype(float)
    backward = both["choice_swapped"].map({FIRST: RIGHT, SECOND: LEFT}).astype(float)
    pairs = int((forward.notna() | backward.notna()).sum())
    votes = pd.DataFrame({"dimension": run.dimension, "left": both["first"], "right": both["second"]})
    votes = votes.assign(value=(forward + backward) / 2, rater=run.endpoint.model).dropna(subset="value")
    decided = choices[FIRST] + choices[SECOND]
    return JudgeReport(
        choices,
        choices[FIRST] / decided if decided else np.nan,
        pairs,
        (forward == backward).sum() / pairs if pairs else np.nan,
        votes,
        *_agreement_with_people(run, votes),
    )


def _agreement_with_people(run: JudgeRun, votes: pd.DataFrame) -> tuple[int, float, float, pd.DataFrame]:
    people = run.poll.answers()
    photos = len(run.poll.photos)
    people = people[people["dimension"] == run.dimension].dropna(subset="value")
    if people.empty or (votes["value"] == EQUAL).all():
        return 0, np.nan, np.nan, pd.DataFrame()
    judged, theirs = (rank(answers, photos)["score"].reindex(range(photos)) for answers in (votes, people))
    choices = choices_in(people).query("value != @EQUAL")
    gaps = judged.to_numpy()[choices["left"]] - judged.to_numpy()[choices["right"]]
    agreement = pd.Series((1 + np.sign(gaps) * np.sign(choices["value"].to_numpy() - EQUAL)) / 2)
    shared = pd.DataFrame({PEOPLE: theirs, "Judge": judged}).dropna()
    correlation = shared.corr(min_periods=5).iloc[0, 1]
    return int(agreement.count()), agreement.mean(), correlation, on_scale(shared)


def anchors_from_judge(run: JudgeRun, *, method: str = BRADLEY_TERRY) -> Built:
    """The judge's own set, owing nothing to the default's scores. An inconsistent judge is refused."""
    report = report_on(run)
    if report.objection:
        raise NotEnoughDataError(f"No rating set was made. {report.objection}")
    description = (
        f"Model-labelled: {len(report.votes):,} comparisons by {run.endpoint.model}, which agreed with "
        f"itself in {report.consistency:.0%} of pairs."
    )
    sample = replace(run.poll.sample, questions={})  # The judge was given criteria instead.
    return build_anchors(sample, report.votes, method=method, adapt=False, description=description)


def verdict_table(run: JudgeRun) -> pd.DataFrame:
    """The replies with their photos' names, for reading or export."""
    verdicts = run.verdicts()
    files = run.poll.photos["file"].to_numpy()
    return verdicts.assign(first=files[verdicts["first"]], second=files[verdicts["second"]])
