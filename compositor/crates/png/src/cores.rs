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

/// What a thread needs for a band.
#[derive(Default)]
pub struct Tools {
    pub pixels: Vec<u32>,
    pub packer: super::Packer,
}

/// They are kept between pictures, since to free and take so much again and again scatters the heap.
static SPARE: Mutex<Vec<Tools>> = Mutex::new(vec![]);

/// Calls `work` for each job.
pub fn share<Job: Send>(jobs: Vec<Job>, work: impl Fn(&mut Tools, Job) + Sync) {
    let (threads, jobs) = (jobs.len() / BANDS_PER_THREAD, Mutex::new(jobs.into_iter()));
    let run = || {
        let mut tools = SPARE.lock().ok().and_then(|mut spare| spare.pop()).unwrap_or_default();
        std::iter::from_fn(|| jobs.lock().ok()?.next()).for_each(|job| work(&mut tools, job));
        if let Ok(mut spare) = SPARE.lock()
            && spare.len() <= MAX_HELPERS
        {
            spare.push(tools);
        }
    };
    match (threads > 1).then(|| HELPERS.as_ref()).flatten() {
        Some(helpers) => helpers.in_place_scope(|scope| {
            (1..threads).take(helpers.current_num_threads()).for_each(|_| scope.spawn(|_| run()));
            run();
        }),
        None => run(),
    }
}
