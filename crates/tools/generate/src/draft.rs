//! A program's text with its removable parts marked, and the shrinking that those marks allow.
//!
//! A part is `OPEN substitute SPLIT text CLOSE`, and parts nest. The substitute of an expression is a literal of its
//! type, and that of a statement is nothing. What makes a loop end lies outside every part.

const OPEN: char = '\u{1}';
const SPLIT: char = '\u{2}';
const CLOSE: char = '\u{3}';

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Draft(pub(crate) String);

pub(crate) fn replaceable(text: &str, substitute: &str) -> String {
    format!("{OPEN}{substitute}{SPLIT}{text}{CLOSE}")
}

pub(crate) fn removable(text: &str) -> String {
    replaceable(text, "")
}

impl Draft {
    /// Whether `text` is free of the marks.
    pub(crate) fn can_hold(text: &str) -> bool {
        !text.contains([OPEN, SPLIT, CLOSE])
    }

    /// The source, indented.
    pub fn text(&self) -> String {
        let visible = self.0.split(OPEN).map(|piece| piece.split_once(SPLIT).map_or(piece, |(_, text)| text));
        let (mut text, mut depth) = (String::new(), 0_usize);
        for line in
            visible.collect::<String>().replace(CLOSE, "").lines().map(str::trim).filter(|line| !line.is_empty())
        {
            depth = depth.saturating_sub(line.starts_with('}').into());
            text += &format!("{}{line}\n", "    ".repeat(depth));
            depth += usize::from(line.ends_with('{'));
        }
        text
    }

    /// Substitutes parts, outermost first, for as long as the text `still_fails`.
    pub fn shrink(mut self, mut still_fails: impl FnMut(&str) -> bool) -> Self {
        loop {
            let length = self.0.len();
            // From the end, since a declaration can go only after its uses.
            self.shrink_within(0, length, &mut still_fails);
            if self.0.len() == length {
                return self;
            }
        }
    }

    fn shrink_within(&mut self, start: usize, end: usize, still_fails: &mut impl FnMut(&str) -> bool) {
        for [open, split, close] in self.parts(start, end).into_iter().rev() {
            let smaller = Self([&self.0[..open], &self.0[open + 1..split], &self.0[close + 1..]].concat());
            if still_fails(&smaller.text()) {
                *self = smaller;
            } else {
                self.shrink_within(split + 1, close, still_fails);
            }
        }
    }

    /// The three marks of each outermost part in this range.
    fn parts(&self, start: usize, end: usize) -> Vec<[usize; 3]> {
        let (mut parts, mut marks, mut depth) = (Vec::new(), [0; 3], 0);
        for (at, mark) in self.0[start..end].char_indices().map(|(at, mark)| (start + at, mark)) {
            match (mark, depth) {
                (OPEN, 0) => marks[0] = at,
                (SPLIT, 1) => marks[1] = at,
                (CLOSE, 1) => parts.push([marks[0], marks[1], at]),
                _ => {}
            }
            depth += i32::from(mark == OPEN) - i32::from(mark == CLOSE);
        }
        parts
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shrinking_keeps_only_what_the_failure_needs() {
        let sum = format!("print({} + {});\n", replaceable("fault()", "0"), replaceable("other()", "0"));
        let inner = [removable("print(1);\n"), removable(&sum)].concat();
        let draft = Draft([removable(&format!("if true {{\n{inner}}}\n")), removable("print(2);\n")].concat());
        assert_eq!(draft.shrink(|text| text.contains("fault")).text(), "if true {\n    print(fault() + 0);\n}\n");
    }
}
