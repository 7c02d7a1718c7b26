//! The text to parse, and how a long one is cut into pieces for several workers.
//!
//! A cut is a guess: it follows a line that holds only `}`. If the piece before it parses with no error, then that
//! line closed an item, and was in no comment; and if the piece after it does too, no `else` was cut off. So pieces
//! that are all free of errors give just what the whole would.

use cerune_base::{FileId, Location, Span};
use rayon::prelude::*;

/// The tokens and tree of this much text stay in a core's cache.
const PIECE_BYTES: usize = 32 << 10;

/// What to parse: a file, or a part of one that starts and ends between top-level items.
#[derive(Clone, Copy, Debug)]
pub struct Source<'a> {
    pub file: FileId,
    /// The whole file, which is shorter than 4 GiB.
    pub text: &'a str,
    pub part: Span,
}

impl<'a> Source<'a> {
    pub fn whole(file: FileId, text: &'a str) -> Self {
        Self { file, text, part: Span::new(0, text.len() as u32) }
    }

    /// Does `work` on the pieces of a long file, in the current `rayon` pool. It must give `None` for a piece with a
    /// syntax error. Then, and for a short file, the answer is `None`, and the file is to be read whole.
    pub fn map_pieces<T: Send>(self, work: impl Fn(Self) -> Option<T> + Sync) -> Option<Vec<T>> {
        let mut pieces = Vec::new();
        let mut rest = self.part;
        while let Some(cut) = self.first_cut(rest) {
            pieces.push(Self { part: Span::new(rest.start, cut), ..self });
            rest.start = cut;
        }
        if pieces.is_empty() {
            return None;
        }
        pieces.push(Self { part: rest, ..self });
        pieces.into_par_iter().with_max_len(1).map(&work).collect()
    }

    fn first_cut(&self, part: Span) -> Option<u32> {
        let bytes = &self.text.as_bytes()[part.range()];
        let later = bytes.get(PIECE_BYTES..).filter(|later| later.len() > PIECE_BYTES)?;
        memchr::memmem::find_iter(later, b"\n}").find_map(|at| {
            let line = ["\n}\n", "\n}\r\n"].into_iter().find(|line| later[at..].starts_with(line.as_bytes()))?;
            Some(part.start + (PIECE_BYTES + at + line.len()) as u32)
        })
    }

    pub(crate) fn locate(&self, span: Span) -> Location {
        Location { file: self.file, span }
    }
}
