//! Sharing the bands of a picture out among the cores.

use std::sync::{LazyLock, Mutex};

use rayon_core::{ThreadPool, ThreadPoolBuilder};

/// A helper is worth waking for this many bands.
const BANDS_PER_THREAD: usize = 4;

const MAX_HELPERS: usize = 7;

/// They start with the first large picture, and sleep between pictures. A new thread would take
/// a millisecond to get a core of its own.
static HELPERS: LazyLock<Option<ThreadPool>> = LazyLock::new(|| {
    let helpers = (std::thread::available_parallelism().ok()?.get() - 1).min(MAX_HELPERS);
    (helpers > 0).then(|| ThreadPoolBuilder::new().num_threads(helpers).build().ok())?
});

/// Calls `work` for each job. Each thread has a `Tools` of its own.
pub fn share<Job: Send, Tools: Default>(jobs: Vec<Job>, work: impl Fn(&mut Tools, Job) + Sync) {
    let (threads, jobs) = (jobs.len() / BANDS_PER_THREAD, Mutex::new(jobs.into_iter()));
    let run = || {
        let mut tools = Tools::default();
        std::iter::from_fn(|| jobs.lock().ok()?.next()).for_each(|job| work(&mut tools, job));
    };
    match (threads > 1).then(|| HELPERS.as_ref()).flatten() {
        Some(helpers) => helpers.in_place_scope(|scope| {
            (1..threads).take(helpers.current_num_threads()).for_each(|_| scope.spawn(|_| run()));
            run();
        }),
        None => run(),
    }
}
