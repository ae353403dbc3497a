//! A progress bar that appears only on a terminal, and only once the work has proved long.

use std::fmt::Display;
use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::output::note;

const SHARES: u64 = 10_000;
const PATIENCE: Duration = Duration::from_millis(400);
const REDRAW: Duration = Duration::from_millis(100);

/// Dropping it clears the bar, so do that before printing.
pub(crate) struct Progress {
    bar: ProgressBar,
    /// The thread that draws, which ends when the sender is dropped.
    painter: Option<(Sender<()>, JoinHandle<()>)>,
}

impl Progress {
    pub(crate) fn new(activity: impl Into<String>) -> Self {
        let bar = ProgressBar::hidden();
        let (stop, stopped) = mpsc::channel();
        let painted = bar.clone();
        let paint = move || {
            let waits = |time| stopped.recv_timeout(time) == Err(RecvTimeoutError::Timeout);
            if waits(PATIENCE) {
                painted.set_draw_target(ProgressDrawTarget::stderr());
                while waits(REDRAW) {
                    painted.tick();
                }
            }
        };
        let painter = io::stderr().is_terminal().then(|| thread::Builder::new().spawn(paint).ok()).flatten();
        let progress = Self { bar, painter: painter.map(|painter| (stop, painter)) };
        progress.working(activity);
        progress
    }

    /// Starts work of unknown length.
    pub(crate) fn working(&self, activity: impl Into<String>) {
        self.start(activity.into(), "{spinner} {msg} {elapsed}");
    }

    /// Starts work on a known number of bytes.
    pub(crate) fn moving(&self, activity: String, bytes: u64) {
        self.bar.set_length(bytes);
        self.start(activity, "{msg} {wide_bar} {bytes}/{total_bytes} {bytes_per_sec}");
    }

    /// Starts work on a number of bytes that is unknown, or may turn out larger, as when a file is unpacked.
    pub(crate) fn streaming(&self, activity: &str, bytes: Option<u64>) {
        self.moving(activity.to_owned(), bytes.unwrap_or(0));
    }

    /// Starts work that tells the share of it which is done.
    pub(crate) fn in_shares(&self, activity: &str) {
        self.bar.set_length(SHARES);
        self.start(activity.to_owned(), "{msg} {wide_bar} {percent}% {eta}");
    }

    pub(crate) fn reach(&self, share: f64) {
        self.bar.set_position((share * SHARES as f64) as u64);
    }

    /// Prints a line above the bar.
    pub(crate) fn note(&self, line: impl Display) {
        self.bar.suspend(|| note(line));
    }

    pub(crate) fn advance(&self, bytes: u64) {
        self.bar.inc(bytes);
        if self.bar.length().is_some_and(|length| self.bar.position() > length) {
            self.bar.unset_length();
            self.set_template("{spinner} {msg} {bytes} {bytes_per_sec}");
        }
    }

    fn start(&self, activity: String, template: &str) {
        self.bar.reset();
        self.set_template(template);
        self.bar.set_message(activity);
    }

    fn set_template(&self, template: &str) {
        self.bar.set_style(ProgressStyle::with_template(template).expect("the templates are valid"));
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some((stop, painter)) = self.painter.take() {
            drop(stop);
            // A bar that failed to draw costs the command nothing.
            let _ = painter.join();
        }
        self.bar.finish_and_clear();
    }
}
