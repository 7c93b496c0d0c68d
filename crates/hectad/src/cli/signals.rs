//! Clean shutdown on Ctrl-C, or when the system asks.

use std::io::{IsTerminal, stderr};
use std::sync::Once;

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

/// From now on, a signal to stop removes unfinished files before it ends the process.
pub fn install_handlers() {
    static HANDLER_INSTALLATION: Once = Once::new();
    HANDLER_INSTALLATION.call_once(|| {
        let handled_signals = [SIGINT, SIGTERM, SIGHUP, SIGXFSZ];
        let Ok(mut signals) = Signals::new(
            handled_signals
                .into_iter()
                .filter(|&signal_number| !is_ignored(signal_number)),
        ) else {
            return;
        };
        std::thread::spawn(move || {
            // Once it is caught, a file that is too large is an ordinary failure to write.
            for signal in signals.forever().filter(|&signal| signal != SIGXFSZ) {
                crate::output_directory::close_all_directories();
                if stderr().is_terminal() {
                    super::terminal::print_note("");
                }
                emulate_default_handler(signal).ok();
            }
        });
    });
}

/// `nohup` and background jobs start a process with signals ignored, and so they must stay.
fn is_ignored(signal: libc::c_int) -> bool {
    // SAFETY: all zeros are a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut current_action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut current_action) == 0
            && current_action.sa_sigaction == libc::SIG_IGN
    }
}
