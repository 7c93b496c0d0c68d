//! Running work off the interpreter's thread, which stays free to notice an interrupt.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use hectad::{Cancel, Error, Monitor, Result};
use rayon::ThreadPool;

const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// Timeout for an interrupted operation to stop and release its directory.
const CANCEL_TIMEOUT: Duration = Duration::from_secs(1);

/// The steps done and the steps in all; both 0 for work that has no steps.
pub type Progress = (usize, usize);

#[derive(Default)]
struct SharedProgress {
    completed_count: AtomicUsize,
    total: AtomicUsize,
    cancel: Cancel,
}

/// Runs `operation` on this many threads, or on one for each core, and calls `poll` while it waits.
///
/// If `poll` fails, the work is cancelled and that failure is the outer error. Work that has not
/// stopped a second later is left to end by itself. A panic in the work becomes an [`Error`].
pub fn supervise<T: Send + 'static, Interrupt>(
    threads: Option<usize>,
    operation: impl FnOnce(Monitor) -> Result<T> + Send + 'static,
    mut poll: impl FnMut(Progress) -> std::result::Result<(), Interrupt>,
) -> std::result::Result<Result<T>, Interrupt> {
    let pool = match get_or_build_pool(threads) {
        Ok(pool) => pool,
        Err(error) => return Ok(Err(error)),
    };
    let shared_progress = Arc::new(SharedProgress::default());
    let (result_sender, result_receiver) = mpsc::channel();
    let state = shared_progress.clone();
    pool.spawn(move || {
        let report_progress = |completed_count, total_count| {
            state.completed_count.fetch_max(completed_count, Relaxed);
            state.total.store(total_count, Relaxed);
        };
        let monitor = Monitor {
            progress: Some(&report_progress),
            cancel: Some(&state.cancel),
        };
        let result = hectad::with_panics_as_errors(|| operation(monitor));
        result_sender.send(result).ok();
    });
    loop {
        match result_receiver.recv_timeout(POLL_INTERVAL) {
            Ok(result) => return Ok(result),
            Err(RecvTimeoutError::Disconnected) => return Ok(Err(Error::Cancelled)),
            Err(RecvTimeoutError::Timeout) => {}
        }
        if let Err(interrupt) = poll((
            shared_progress.completed_count.load(Relaxed),
            shared_progress.total.load(Relaxed),
        )) {
            shared_progress.cancel.request();
            if result_receiver.recv_timeout(CANCEL_TIMEOUT).is_err() {
                // Later calls must not queue behind it.
                *lock_cached_pool() = None;
            }
            return Err(interrupt);
        }
    }
}

struct CachedPool {
    process: u32,
    threads: Option<usize>,
    pool: Arc<ThreadPool>,
}

fn lock_cached_pool() -> MutexGuard<'static, Option<CachedPool>> {
    static CACHED_POOL: Mutex<Option<CachedPool>> = Mutex::new(None);
    CACHED_POOL.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Rayon's global pool would hang a forked child, as of `mclapply` or `multiprocessing`, which
/// inherits the pool but not its threads.
fn get_or_build_pool(threads: Option<usize>) -> Result<Arc<ThreadPool>> {
    let (mut cached_pool, process) = (lock_cached_pool(), std::process::id());
    std::mem::forget(cached_pool.take_if(|cached_pool| cached_pool.process != process));
    if let Some(cached_pool) = cached_pool
        .as_ref()
        .filter(|cached_pool| cached_pool.threads == threads)
    {
        return Ok(cached_pool.pool.clone());
    }
    let pool = Arc::new(hectad::build_thread_pool(threads)?);
    *cached_pool = Some(CachedPool {
        process,
        threads,
        pool: pool.clone(),
    });
    Ok(pool)
}
