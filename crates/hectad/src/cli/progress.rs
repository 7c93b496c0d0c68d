//! Progress output on standard error: a line that is redrawn on a terminal, and in a log a new line
//! after two seconds and then ever more seldom.

use std::io::{self, IsTerminal, Write};
use std::sync::Mutex;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use hectad_stats::format::format_count;

use crate::Monitor;

/// Displays the current activity after a short delay.
pub fn with_spinner<T>(activity: &str, operation: impl FnOnce() -> T) -> T {
    run_with_status_line(
        &|elapsed| format!("{activity}, {}", format_duration(elapsed)),
        operation,
    )
}

/// Counts the `step_noun` that `operation` fits, and then says that it is writing the results.
pub fn with_progress<T>(step_noun: &str, operation: impl FnOnce(Monitor) -> T) -> T {
    let progress_state = Mutex::new(None);
    let lock_progress_state = || progress_state.lock().expect("counting does not panic");
    let report_progress = |completed_count: usize, total_count: usize| {
        let mut progress_state = lock_progress_state();
        if progress_state.is_none() && completed_count > 0 {
            let resumed_steps = format!(
                "{} of {} {step_noun}",
                format_count(completed_count),
                format_count(total_count)
            );
            writeln!(
                io::stderr(),
                "note: {resumed_steps} are taken from an earlier run into this directory."
            )
            .ok();
        }
        let state = progress_state.get_or_insert(ProgressState {
            resumed_count: completed_count,
            completed_count,
            total_count,
        });
        state.completed_count = state.completed_count.max(completed_count);
    };
    let format_line = |elapsed| {
        lock_progress_state()
            .unwrap_or_default()
            .format_line(step_noun, elapsed)
    };
    let monitor = Monitor {
        progress: Some(&report_progress),
        cancel: None,
    };
    run_with_status_line(&format_line, || operation(monitor))
}

#[derive(Clone, Copy, Default)]
struct ProgressState {
    /// The steps completed by an earlier run, which the estimate of the remaining time excludes.
    resumed_count: usize,
    completed_count: usize,
    total_count: usize,
}

impl ProgressState {
    fn format_line(self, step_noun: &str, elapsed: Duration) -> String {
        let Self {
            resumed_count,
            completed_count,
            total_count,
        } = self;
        let remaining_text = match completed_count - resumed_count {
            _ if total_count == 0 => return format!("Fitting, {}", format_duration(elapsed)),
            _ if completed_count == total_count => {
                return format!("Writing the results, {}", format_duration(elapsed));
            }
            ..3 => String::new(),
            new_count => format!(
                "; about {} left",
                format_duration(
                    elapsed.mul_f64((total_count - completed_count) as f64 / new_count as f64)
                )
            ),
        };
        format!(
            "{} of {} {step_noun} done in {}{remaining_text}",
            format_count(completed_count),
            format_count(total_count),
            format_duration(elapsed)
        )
    }
}

fn format_duration(time: Duration) -> String {
    match time.as_secs_f64() {
        seconds @ ..120.0 => format!("{:.0} s", seconds.max(1.0)),
        seconds @ ..7200.0 => format!("{:.0} min", seconds / 60.0),
        seconds => format!("{:.1} h", seconds / 3600.0),
    }
}

fn run_with_status_line<T>(
    line: &(dyn Fn(Duration) -> String + Sync),
    operation: impl FnOnce() -> T,
) -> T {
    let (stop_sender, stop_receiver) = mpsc::channel::<()>();
    let run_display_loop = move || {
        let (start, is_terminal) = (Instant::now(), io::stderr().is_terminal());
        let (mut interval, mut width) = (Duration::from_secs(if is_terminal { 1 } else { 2 }), 0);
        while stop_receiver.recv_timeout(interval) == Err(RecvTimeoutError::Timeout) {
            let line = line(start.elapsed());
            if is_terminal {
                write!(io::stderr(), "\r{line:width$}").ok();
                (interval, width) = (Duration::from_millis(250), line.len());
            } else {
                writeln!(io::stderr(), "{line}").ok();
                interval = (2 * interval).min(Duration::from_secs(60));
            }
        }
        if width > 0 {
            write!(io::stderr(), "\r{:width$}\r", "").ok();
        }
    };
    std::thread::scope(|scope| {
        scope.spawn(run_display_loop);
        let _stop_on_drop = stop_sender;
        operation()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn remaining_time_excludes_resumed_steps() {
        let format_line = |resumed_count, completed_count| {
            ProgressState {
                resumed_count,
                completed_count,
                total_count: 1000,
            }
            .format_line("species", Duration::from_secs(20))
        };
        assert_eq!(
            format_line(900, 910),
            "910 of 1,000 species done in 20 s; about 3 min left"
        );
        assert_eq!(format_line(900, 900), "900 of 1,000 species done in 20 s");
        assert_eq!(format_line(900, 1000), "Writing the results, 20 s");
    }
}
