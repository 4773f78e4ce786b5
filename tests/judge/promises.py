"""Checks what the manual promises, from the runs alone. Each check yields what it finds broken."""

import math
from collections import Counter
from itertools import combinations

from history import PROMPTLY, History, overruns, without
from rules import is_exempt
from world import GPU, STARVES_AFTER, STUCK_FOR

SAME_AGE = 600
# Nobody is evicted for a job that could not also start this much later.
TO_MAKE_ROOM = 200


def _owes(history, state, victim, claim, time):
    """Whether the claim, a run within its share, may take the victim from the state."""
    rules = history.rules
    branch = rules.branch(victim.job, claim.job)
    if not branch or time <= history.safe_until(victim) + 1:
        return False
    if not all(queue.reclaimable for queue in branch):
        return False
    for queue in rules.branch(claim.job, victim.job):
        shares = rules.share(queue).items()
        if any(
            rules.held(claim)[n] and rules.used([*history.state(time), claim], queue, n) > d
            for n, d in shares
        ):
            return False

    def has_borrowed(queue, model):
        name = model if model in rules.share(queue) else GPU
        named = name in rules.share(queue) or queue is branch[0]
        return not named or rules.used(state, queue, name) > rules.share(queue).get(name, 0)

    own = rules.share(rules.queues[claim.job.queue])
    models = [name for name in rules.held(victim) if name.startswith(f"{GPU}@")]
    return (
        GPU in claim.job.request
        and bool(models)
        and all(GPU in own or (model in own and rules.held(claim)[model]) for model in models)
        and all(has_borrowed(queue, model) for queue in branch for model in models)
    )


def _reclaimable(history, state, claim, time, taken=()):
    """Victims that would make room for the claim, if there are any."""
    rules = history.rules
    if rules.allows(state, claim):
        return taken
    for victim in without(state, *rules.residents):
        left, gone = without(state, victim), (*taken, victim)
        if not _owes(history, state, victim, claim, time) or any(
            rules.inside_guarantee([*left, run], queue, run)
            for run in gone
            for queue in rules.branch(run.job, claim.job)
        ):
            continue
        if found := _reclaimable(history, left, claim, time, gone):
            return found
    return ()


def a_share_comes_back(history):
    for time in history.quiet_moments():
        rules = history.rules.at(time, time + TO_MAKE_ROOM)
        state, starving = history.state(time), history.starving(time)
        for job in history.waiting(time):
            claims = [r for r in rules.placements(job) if rules.within_share([*state, r], r)]
            if not claims or history.overran_by(job, time):
                continue
            if any(
                other.queue == job.queue
                or time + 1 >= since + history.world.max_wait
                or is_exempt(other)
                or any(rules.within_share([*state, r], r) for r in history.rules.placements(other))
                for other, since in starving.items()
                if other is not job
            ):
                continue  # what is kept for that job comes first
            for claim in claims:
                if victims := _reclaimable(history, state, claim, time):
                    yield f"at {time}, {job.name} is within its share, and could evict {victims}"


def a_guarantee_is_real(history):
    rules = history.rules
    for run in history.runs:
        excused = run.end == run.start or any(is_exempt(r.job) for r in history.starters(run.start))
        if not excused and rules.takes_a_guarantee(history.state(run.start), run):
            yield f"{run} takes what is guaranteed to another queue"
    for victim, rivals in _contested(history):
        state = [*history.state(victim.end + PROMPTLY), victim]
        # A victim that starts again at once may have evicted a job of its own queue for that.
        if any(r.job is victim.job and r is not victim for r in state):
            own = (r for r in history.evicted_with(victim) if r.job.queue == victim.job.queue)
            state += [r for r in own if r.job.priority < victim.job.priority]
        state = [r for r in state if r.job is not victim.job or r is victim]
        for queue in rules.path(victim.job.queue):
            from_outside = all(queue not in rules.path(job.queue) for job in rivals)
            if from_outside and rules.inside_guarantee(state, queue, victim):
                yield f"{victim}, though it fits inside the guarantee of {queue.name}"


def _contested(history):
    """The victims that had a claim to stay, each with the jobs that may have evicted it."""
    for victim in history.victims:
        rivals = [run.job for run in history.starters(victim.end) if run.job is not victim.job]
        exempt = any(map(is_exempt, rivals))
        if not overruns(victim, victim.end) and not exempt:
            yield victim, rivals


def _has_right(history, job, victim):
    rules, theirs = history.rules, victim.job
    if overruns(victim, victim.end) or job.queue == theirs.queue or not theirs.queue:
        return overruns(victim, victim.end) or job.priority > theirs.priority
    # All that ran at any point of that moment, so that no order of events is assumed.
    most = rules.residents + [run for run in history.runs if run.start <= victim.end <= run.end]
    borrows = not rules.within_share(most, victim)
    queue = rules.queues[theirs.queue]
    share = rules.share(rules.queues[job.queue]) if job.queue else {}
    reclaims = share and queue.reclaimable and borrows
    return reclaims or (borrows and job.priority > theirs.priority)


def only_a_right_evicts(history):
    for victim, rivals in _contested(history):
        if victim.end < history.safe_until(victim):
            yield f"{victim}, inside its minRunTime"
        if not any(_has_right(history, job, victim) for job in rivals):
            yield f"{victim}, and no job that starts then had a right to evict it"


def a_cap_holds(history):
    rules = history.rules
    for run in history.runs:
        state = history.state(run.start)
        if rules.overfills(state, run.nodes) or any(
            rules.nodes[n] not in rules.open for n in run.nodes
        ):
            yield f"{run}, where it has no room"
        if run in state and rules.passes_a_cap(state, run):
            yield f"{run} passes a cap"


def _has_news(history, time):
    """Whether a job finishes, or is found to be past its limit, just after this time."""
    ends = [run.end for run in history.runs if run not in history.victims]
    ends += [run.start + run.job.limit + 1 for run in history.runs if run.job.limit]
    return any(time < end <= time + PROMPTLY for end in ends)


def _could_have_stayed(history, victim, starters, again):
    rules, time = history.rules.at(victim.end), victim.end
    rest = [*without(history.state(time + PROMPTLY), *starters, *again), victim]
    # Where room may be kept, or others start too, only the nodes that they took are sure.
    evicts_in_turn = again and len(history.evicted_with(victim)) > 1
    if history.starving(time) or len(starters) > 1 or evicts_in_turn:
        return all(rules.allows(rest + without(starters, run), run) for run in starters)
    return rules.all_fit(rest, [run.job for run in starters])


def nobody_is_evicted_for_nothing(history):
    for victim in history.victims:
        time = victim.end
        starters = [run for run in history.starters(time) if run.job is not victim.job]
        again = without(history.starters(time), victim, *starters)
        if all(history.overran_by(run.job, time) for run in starters):
            yield f"{victim}, and no job starts that may evict"
        # The cluster's own pod may have to take a job that then reclaims what it could not.
        if _has_news(history, time) or any(is_exempt(run.job) for run in starters):
            continue
        # An overrun may go for any job, even for one whose start has its queue reclaimed from.
        later = {run.job.queue for run in history.evicted_with(victim) if run.end > time} - {""}
        if overruns(victim, time) and any(
            run.end <= time + PROMPTLY or run.job.queue in later for run in starters
        ):
            continue
        if any(run.nodes == victim.nodes for run in again[:1]):
            yield f"{victim}, and starts there again at once"
        if _could_have_stayed(history, victim, starters, again):
            yield f"{victim}, and could have stayed"


def nobody_starts_only_to_be_evicted(history):
    for victim, _ in _contested(history):
        if victim.end > victim.start + PROMPTLY or _has_news(history, victim.start):
            continue
        # One that has evicted for its start keeps its room until it runs.
        if history.evicted_with(victim) == [victim]:
            yield f"{victim}, as it starts"


def the_newest_victim_goes(history):
    """Of two jobs that differ only in age, on one node or on nodes alike."""
    rules = history.rules
    for victim, _ in _contested(history):
        starters = [run for run in history.starters(victim.end) if run.job is not victim.job]
        if len(starters) != 1 or history.evicted_with(victim) != [victim]:
            continue
        for other in history.state(victim.end + PROMPTLY):
            mine, theirs = victim.job, other.job
            if (
                (theirs.queue, theirs.priority, theirs.request, theirs.user)
                == (mine.queue, mine.priority, mine.request, mine.user)
                and other.nodes == victim.nodes
                and victim.start + SAME_AGE < other.start
                and max(other.start, history.safe_until(other)) + PROMPTLY < victim.end
                and other not in rules.residents
            ):
                yield f"{victim}, and not {other}, which is newer"


def a_limit_ends_a_job(history):
    for victim in (*history.victims, *history.stopped):
        if victim.timed_out and not overruns(victim, victim.end + 1):
            yield f"{victim}, and is held though it is within its limit"
        if overruns(victim, victim.end) and not victim.timed_out:
            yield f"{victim}, past its limit, and is not held"
        if victim.timed_out and history.runs_of[victim.job][-1] is not victim:
            yield f"{victim}, and runs again though it is held"


def evictions_do_not_circle(history):
    """While no job arrives, finishes or first passes its limit, the same jobs never run twice."""
    news = {job.submit for job in history.world.jobs}
    news |= {run.end for run in history.runs if run not in history.victims}
    news |= {window.end for window in history.world.windows}
    for runs in history.runs_of.values():
        news |= set([run.end for run in runs if overruns(run, run.end)][:1])
    seen = Counter()
    for time in sorted(news | {run.end for run in history.victims}):
        if time in news:
            seen.clear()
        running = frozenset((run.job, run.nodes) for run in history.state(time))
        seen[running] += 1
        if seen[running] > 1:
            yield f"at {time}, evictions have led back to {history.state(time)}"
    for (job, time), count in Counter((run.job, run.end) for run in history.victims).items():
        if count > 2:
            yield f"{job.name} is evicted {count} times at {time}"


def _could_pass(history, state, run):
    """Whether the run may use what is kept for a job of its priority."""
    rules, job = history.rules, run.job
    guaranteed = any(rules.inside_guarantee(state, q, run) for q in rules.path(job.queue))
    return job.limit or guaranteed or rules.within_share(state, run)


def the_line_is_kept(history):
    rules = history.rules
    for run in history.runs:
        time, job = run.start, run.job
        state = history.state(time)
        since = history.waiting(time - 1).get(job, time)
        evicts = any(abs(victim.end - time) <= PROMPTLY for victim in history.victims)
        if evicts or time + 1 >= since + STARVES_AFTER or rules.within_share(state, run):
            continue
        starving = history.starving(time)
        for other in history.waiting(time):
            # An evicted job waits at its original place.
            ahead = other.submit < job.submit and other.priority >= job.priority
            if (
                ahead
                and (other.queue, other.limit, other.user) == (job.queue, job.limit, job.user)
                and set(starving) <= {other}
                and any(rules.at(time).fits(without(state, *history.starters(time)), other))
                and len(history.starters(time)) == 1
            ):
                yield f"{run}, before {other.name}, which is ahead of it and fits"


def teams_split_room_by_weight(history):
    """Only for teams with the same share and like jobs, that have used next to nothing."""
    world = history.world
    jobs = [job for job in world.jobs if job.queue]
    alike = {(str(job.request), job.pods, job.priority, job.limit, job.model) for job in jobs}
    claims = {
        (str(q.deserved), str(q.guarantee), str(q.capability), q.parent) for q in world.queues
    }
    real = [run for run in history.runs if run.job.queue and run.job.duration > 1]
    if len(alike) != 1 or len(claims) != 1 or not real or world.flags:
        return
    time = min(run.start for run in real)
    got = Counter(run.job.queue for run in history.state(time))
    short = {job.queue for job in history.waiting(time) if job.queue}
    for poor in (history.rules.queues[name] for name in short):
        for rich in world.queues:
            borrows = got[rich.name] > rich.deserved.get(GPU, 0)
            if borrows and (got[rich.name] - 1) / rich.weight > (got[poor.name] + 1) / poor.weight:
                yield f"at {time}, the GPUs are split {dict(got)}"


def a_job_that_cannot_run_blocks_nobody(history):
    """A job that fits is held back only by one that starves, and that could run."""
    for time in history.quiet_moments():
        state, starving = history.state(time), history.starving(time)
        for job in history.waiting(time):
            if set(starving) <= {job} and any(history.rules.at(time).fits(state, job)):
                yield f"at {time}, {job.name} fits and still waits"


def nobody_waits_for_ever(history):
    rules = history.rules
    end = max((run.end for run in history.runs), default=0)
    end = max(end, *(job.submit for job in history.world.jobs))
    for job in history.waiting(end):
        kept_out = any(not any(rules.fits(rules.residents, j)) for j in history.starving(math.inf))
        if any(rules.fits(rules.residents, job)) and not kept_out:
            yield f"{job.name} never runs to its end"
    for run in history.runs:
        time, job = run.start, run.job
        state, starving = history.state(time), history.starving(time)
        late = [j for j, since in starving.items() if time > since + history.world.max_wait]
        since = history.waiting(time - 1).get(job, time)
        if not late or run not in state or time + 1 >= since + STARVES_AFTER:
            continue
        before = without(state, run)
        if not _could_pass(history, state, run) and all(
            other.priority >= job.priority
            and other_since < since
            and all(rules.has_quota([*before, r], r) for r in rules.placements(other))
            and not any(rules.fits([run], other))
            for other, other_since in starving.items()
        ):
            yield f"{run}, in the way of {late[0].name}, which has waited --max-wait"


def a_window_keeps_its_nodes(history):
    for run in history.runs:
        if history.rules.runs_into_a_window(run, run.start):
            yield f"{run}, though it may run into a Reservation"
        if run.end > history.stop_of(run) + PROMPTLY:
            yield f"{run}, though a Reservation stops it at {history.stop_of(run)}"


def a_paused_queue_starts_nothing(history):
    return (f"{run}, in a paused queue" for run in history.runs if history.rules.is_paused(run.job))


def the_user_who_has_used_less_goes_first(history):
    """Only for like jobs of one queue, which come together while one other job has the cluster."""
    first, *jobs = history.world.jobs
    alike = {(j.submit, str(j.request), j.pods, j.priority, j.limit, j.model) for j in jobs}
    plain = len(history.world.queues) == 1 and not history.world.queues[0].per_user
    if len(alike) != 1 or not plain or first.name != "blocker" or history.world.windows:
        return
    time = first.submit + first.duration
    got = Counter(run.job.user for run in history.state(time))
    for poor in {job.user for job in history.waiting(time)} - {first.user}:
        if got[first.user] or max(got.values(), default=0) > got[poor] + 1:
            yield f"at {time}, the GPUs are split {dict(got)}"


def a_stuck_gang_lets_go(history):
    """Only for a lone one, since the report counts the snapshot's pods and does not name them."""
    if len(history.stuck) != 1:
        return
    rules, (held,), (gang,) = history.rules, history.stuck, history.world.stuck
    elsewhere = rules.new_starts_of(gang, held.job)
    if history.snapshot_pods_evicted not in (0, len(gang.nodes)):
        yield "a part of the stuck gang is evicted"
    elif history.snapshot_pods_evicted:
        in_the_way = any(
            history.waiting(run.job.submit + 1)
            or not rules.allows([*without(history.state(run.start), run, held), held], run)
            for run in history.runs
        )
        if not elsewhere and not in_the_way and len(history.runs) == len(history.world.jobs):
            yield "the stuck gang is stopped, which helps nobody"
    else:
        end = max((run.end for run in history.runs), default=0)
        for time in history.quiet_moments():
            fits = any(rules.allows(history.state(time), run) for run in elsewhere)
            if STUCK_FOR < time < end and fits and not history.waiting(time):
                yield f"at {time}, the stuck gang could start elsewhere"


CHECKS = (
    a_share_comes_back,
    a_guarantee_is_real,
    only_a_right_evicts,
    a_cap_holds,
    nobody_is_evicted_for_nothing,
    nobody_starts_only_to_be_evicted,
    the_newest_victim_goes,
    a_limit_ends_a_job,
    evictions_do_not_circle,
    the_line_is_kept,
    teams_split_room_by_weight,
    a_job_that_cannot_run_blocks_nobody,
    nobody_waits_for_ever,
    a_window_keeps_its_nodes,
    a_stuck_gang_lets_go,
    a_paused_queue_starts_nothing,
    the_user_who_has_used_less_goes_first,
)


def _picks(world):
    """The runs do not say which nodes Muster picked, so each choice is tried."""
    for window in world.windows:
        nodes = [node.name for node in world.nodes if window.rack in ("", node.rack)]
        if 0 < window.count <= len(nodes):
            return combinations(nodes, window.count)
    return [()]


def findings(world, outcome):
    """The first finding of each check that has one, by the check's name."""

    def found_with(picked):
        history = History(world, outcome, picked)
        first = {check.__name__: next(check(history), None) for check in CHECKS}
        return {name: finding for name, finding in first.items() if finding}

    return min(map(found_with, _picks(world)), key=len)
