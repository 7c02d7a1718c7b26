//! `--heap-stats`, in the form that `rt/process.ceru` gives it in compiled programs.

use std::cmp::Reverse;
use std::fmt::Write;

use cerune_exec::{Buffers, HeapStats, HeapUse};

use super::{Format, Reporter, one_line};
use crate::Compilation;

const SHOWN_SITES: usize = 5;

impl Reporter<'_> {
    /// The record; and for people, the places that duplicated and allocated the most bytes.
    pub fn heap_stats(&self, stats: &HeapStats, compilation: &Compilation) -> String {
        let mut text = format!("cerune: {stats}\n");
        if self.format == Format::Human {
            text += &largest("duplicated", |used| used.duplicated, stats, compilation);
            text += &largest("allocated", |used| used.allocated, stats, compilation);
        }
        text
    }
}

fn largest(verb: &str, column: fn(&HeapUse) -> Buffers, stats: &HeapStats, compilation: &Compilation) -> String {
    let rows = stats.sites.iter().map(|(site, used)| (compilation.locate(*site), column(used)));
    let mut rows: Vec<_> = rows.filter(|(_, buffers)| buffers.bytes > 0).collect();
    let file_of = |location: cerune_base::Location| compilation.sources().file(location.file);
    rows.sort_by_key(|&(place, buffers)| {
        (Reverse(buffers.bytes), file_of(place).number, place.span.start, buffers.count)
    });
    let mut text = String::new();
    for (place, Buffers { count, bytes }) in rows.into_iter().take(SHOWN_SITES) {
        let (name, at) = (one_line(&file_of(place).name), file_of(place).text.position(place.span.start));
        let noun = if count == 1 { "buffer" } else { "buffers" };
        _ = writeln!(text, "  {verb} {bytes} bytes in {count} {noun} at {name}:{}:{}", at.line, at.column);
    }
    text
}
