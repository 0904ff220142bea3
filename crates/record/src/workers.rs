//! Parallel work whose results come out in input order.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use rayon::ThreadPool;

use crate::ProcessLimits;

/// Asks work in progress to stop. Clones share one flag.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    /// Stops the work at its next batch. Nothing uncommitted is kept.
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Lets work run again.
    pub fn reset(&self) {
        self.0.store(false, Ordering::Relaxed);
    }

    /// Fails once [`Cancel::cancel`] has been called.
    pub fn check(&self) -> Result<(), Cancelled> {
        if self.0.load(Ordering::Relaxed) { Err(Cancelled) } else { Ok(()) }
    }
}

/// The work was cancelled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("cancelled")]
pub struct Cancelled;

/// The threads that a job may use. The calling thread is always one of them.
#[derive(Clone, Debug)]
pub struct Workers {
    threads: usize,
    pool: Option<Arc<ThreadPool>>,
    cancel: Cancel,
}

impl Default for Workers {
    /// One thread for each core.
    fn default() -> Workers {
        Workers::new(std::thread::available_parallelism().map_or(1, NonZeroUsize::get))
    }
}

impl Workers {
    /// This many threads, started for each piece of work. Zero means one. There are fewer if the
    /// process's memory limits have no room for so many.
    pub fn new(threads: usize) -> Workers {
        let threads = threads.clamp(1, ProcessLimits::read().compute_max_threads());
        Workers { threads, pool: None, cancel: Cancel::default() }
    }

    /// As many threads as the host's pool has, taken from it.
    pub fn in_pool(pool: Arc<ThreadPool>) -> Workers {
        Workers { threads: pool.current_num_threads(), pool: Some(pool), cancel: Cancel::default() }
    }

    /// Stops work when `cancel` says so.
    pub fn cancelled_by(self, cancel: Cancel) -> Workers {
        Workers { cancel, ..self }
    }

    /// The same workers, but no more than `jobs`, so that small work starts no thread.
    pub fn at_most(&self, jobs: usize) -> Workers {
        Workers { threads: self.threads.min(jobs.max(1)), ..self.clone() }
    }

    /// How many threads there are.
    pub fn threads(&self) -> usize {
        self.threads
    }

    /// The token that stops the work.
    pub fn cancel(&self) -> &Cancel {
        &self.cancel
    }

    /// Runs jobs in parallel and finishes them in order.
    ///
    /// A thread has a state from `start`, for buffers that it reuses. It calls `take` for a job,
    /// one thread at a time; does the `work` beside the others; and calls `finish` once all earlier
    /// jobs are finished. Rather than wait for that, it does one more job with a second state. So
    /// at most two jobs a thread are in memory, and the first error in job order is returned.
    ///
    /// ```
    /// use regather_record::{Cancelled, Workers};
    ///
    /// let (mut jobs, mut squares) = (1..=4, Vec::new());
    /// Workers::new(3).ordered(
    ///     || (),
    ///     |()| jobs.next(),
    ///     |(), job, _ticket| job * job,
    ///     |(), square| Ok::<_, Cancelled>(squares.push(square)),
    /// )?;
    /// assert_eq!(squares, [1, 4, 9, 16]);
    /// # Ok::<(), Cancelled>(())
    /// ```
    pub fn ordered<State, Job, Done, E: From<Cancelled> + Send>(
        &self,
        start: impl Fn() -> State + Sync,
        take: impl FnMut(&mut State) -> Option<Job> + Send,
        work: impl Fn(&mut State, Job, Ticket<'_>) -> Done + Sync,
        finish: impl FnMut(&mut State, Done) -> Result<(), E> + Send,
    ) -> Result<(), E> {
        let stopped = AtomicBool::new(false);
        let jobs = Mutex::new((0, Some(take)));
        let results = Turnstile::new((finish, Ok(())));
        self.on_each_thread(&|| {
            let _guard = StopOnPanic(&stopped);
            let finish_in_turn = |state: &mut State, (ticket, done): (Ticket<'_>, Done)| {
                results.pass(ticket, |(finish, outcome)| {
                    let running = self.cancel.check().map_err(E::from);
                    *outcome = running.and_then(|()| finish(state, done));
                    stopped.fetch_or(outcome.is_err(), Ordering::Relaxed);
                });
            };
            // A job that is done but not yet due waits with the spare state.
            let (mut state, mut spare, mut waiting) = (start(), None, None);
            loop {
                let job = next_job(&jobs, &mut state, &stopped);
                let done = job.map(|(ticket, job)| (ticket, work(&mut state, job, ticket)));
                if let (Some(spare), Some(earlier)) = (&mut spare, waiting.take()) {
                    finish_in_turn(spare, earlier);
                }
                match done {
                    None => break,
                    Some(done) if results.is_due(done.0) => finish_in_turn(&mut state, done),
                    early => {
                        waiting = early;
                        std::mem::swap(&mut state, spare.get_or_insert_with(&start));
                    }
                }
            }
        });
        results.into_inner().1
    }

    fn on_each_thread(&self, body: &(dyn Fn() + Sync)) {
        match &self.pool {
            _ if self.threads == 1 => body(),
            Some(pool) => pool.in_place_scope(|scope| {
                (1..self.threads).for_each(|_| scope.spawn(|_| body()));
                body();
            }),
            None => std::thread::scope(|scope| {
                for _ in 1..self.threads {
                    // If the system has no thread to give, the others do the work.
                    let _ = std::thread::Builder::new().spawn_scoped(scope, body);
                }
                body();
            }),
        }
    }
}

/// Numbers the next job, and never calls `take` again once it has run out.
fn next_job<'a, State, Job>(
    jobs: &Mutex<(u64, Option<impl FnMut(&mut State) -> Option<Job>>)>,
    state: &mut State,
    stopped: &'a AtomicBool,
) -> Option<(Ticket<'a>, Job)> {
    let (count, take) = &mut *lock(jobs);
    let Some(job) = take.as_mut().filter(|_| !stopped.load(Ordering::Relaxed))?(state) else {
        *take = None;
        return None;
    };
    *count += 1;
    Some((Ticket { number: *count - 1, stopped }, job))
}

/// A panic in a host's function must reach the caller, not leave the other threads waiting.
struct StopOnPanic<'a>(&'a AtomicBool);

impl Drop for StopOnPanic<'_> {
    fn drop(&mut self) {
        self.0.fetch_or(std::thread::panicking(), Ordering::Relaxed);
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A job's place in the order of [`Workers::ordered`].
#[derive(Clone, Copy, Debug)]
pub struct Ticket<'a> {
    number: u64,
    stopped: &'a AtomicBool,
}

impl Ticket<'_> {
    /// The job's number, from 0.
    pub fn number(self) -> u64 {
        self.number
    }
}

/// A step in the middle of parallel work that jobs take in order, such as learning on which line
/// a chunk starts. Every job must pass it exactly once.
#[derive(Debug)]
pub struct Turnstile<T> {
    value: Mutex<T>,
    /// The number of the job whose turn it is. It changes only while `value` is locked.
    turn: AtomicU64,
    moved: Condvar,
}

impl<T> Turnstile<T> {
    /// A turnstile that guards `value`.
    pub fn new(value: T) -> Turnstile<T> {
        Turnstile { value: Mutex::new(value), turn: AtomicU64::new(0), moved: Condvar::new() }
    }

    fn is_due(&self, ticket: Ticket<'_>) -> bool {
        self.turn.load(Ordering::Relaxed) == ticket.number
    }

    /// Waits for all earlier jobs to pass, then runs `step`. Gives `None` if the work has stopped.
    pub fn pass<R>(&self, ticket: Ticket<'_>, step: impl FnOnce(&mut T) -> R) -> Option<R> {
        // Most waits are shorter than putting a core to sleep and waking it again.
        let start = Instant::now();
        while !self.is_due(ticket) && start.elapsed() < Duration::from_micros(200) {
            std::hint::spin_loop();
        }
        let mut state = lock(&self.value);
        while !ticket.stopped.load(Ordering::Relaxed) {
            if self.is_due(ticket) {
                let result = step(&mut state);
                self.turn.fetch_add(1, Ordering::Relaxed);
                drop(state);
                self.moved.notify_all();
                return Some(result);
            }
            // A stop may come from another turnstile, which cannot signal this one.
            let woken = self.moved.wait_timeout(state, Duration::from_millis(20));
            state = woken.unwrap_or_else(PoisonError::into_inner).0;
        }
        None
    }

    /// The guarded value.
    pub fn into_inner(self) -> T {
        self.value.into_inner().unwrap_or_else(PoisonError::into_inner)
    }
}
