//! The times behind `--time-report`.

use std::fmt::Write;
use std::sync::Mutex;
use std::time::Duration;

use cerune_base::Clock;

/// Stages are timed by the clock. Their parts run on many threads at once, and show the sum over those.
pub struct Timer {
    /// Without one, nothing is timed.
    clock: Option<Clock>,
    started: Duration,
    rows: Mutex<Vec<Row>>,
}

struct Row {
    name: String,
    is_part: bool,
    time: Duration,
}

impl Timer {
    pub fn new(clock: Option<Clock>) -> Self {
        Self { clock, started: clock.map_or(Duration::ZERO, |now| now()), rows: Mutex::default() }
    }

    pub fn stage<T>(&self, name: &str, work: impl FnOnce() -> T) -> T {
        self.add(name, false, Duration::ZERO);
        self.time(name, false, work)
    }

    /// Times a part of the stage that is under way.
    #[inline]
    pub fn part<T>(&self, name: &str, work: impl FnOnce() -> T) -> T {
        self.time(name, true, work)
    }

    pub fn add_part(&self, name: &str, time: Duration) {
        self.add(name, true, time);
    }

    #[inline]
    fn time<T>(&self, name: &str, is_part: bool, work: impl FnOnce() -> T) -> T {
        let started = self.clock.map(|now| (now, now()));
        let result = work();
        if let Some((now, started)) = started {
            self.add(name, is_part, now() - started);
        }
        result
    }

    fn add(&self, name: &str, is_part: bool, time: Duration) {
        if self.clock.is_none() {
            return;
        }
        let mut rows = self.rows.lock().expect("timing never panics");
        match rows.iter_mut().find(|row| row.name == name && row.is_part == is_part) {
            Some(row) => row.time += time,
            None => rows.push(Row { name: name.to_owned(), is_part, time }),
        }
    }

    /// The table of times so far, if they were asked for.
    pub fn report(&self) -> Option<String> {
        let now = self.clock?;
        let rows = self.rows.lock().expect("timing never panics");
        let milliseconds = |time: Duration| time.as_secs_f64() * 1000.0;
        let mut text = format!("{:<28}{:>10}{:>16}\n", "stage", "clock ms", "all threads ms");
        for Row { name, is_part, time } in rows.iter() {
            let time = milliseconds(*time);
            _ = if *is_part {
                writeln!(text, "  {name:<36}{time:>16.2}")
            } else {
                writeln!(text, "{name:<28}{time:>10.2}")
            };
        }
        _ = writeln!(text, "{:<28}{:>10.2}", "total", milliseconds(now() - self.started));
        Some(text)
    }
}
