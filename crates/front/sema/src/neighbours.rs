//! Finds the names of a long file that a misspelt one may stand for, without a look at all of them.
//!
//! A slip leaves the start or the end of a name as it was. So the name that was meant lies close to it in the order of
//! names, or in that of names read backward.

use std::cmp::Ordering;

use cerune_uir as uir;

use crate::files::Namespace;

/// A file with no more declarations is searched whole, which costs less than sorting it.
pub(crate) const MOST_SEARCHED_WHOLE: usize = 256;
/// On each side, in each order.
const REACH: usize = 8;

/// The positions of a file's declarations, by namespace and then in each of the two orders.
pub(crate) struct Neighbours([Vec<usize>; 2]);

type Key<'a> = (Option<u8>, &'a str);

fn key(decl: &uir::Decl) -> Key<'_> {
    (Namespace::of(decl.kind).map(|namespace| namespace as u8), decl.name.symbol.as_str())
}

fn compare(first: Key, second: Key, is_backward: bool) -> Ordering {
    let [a, b] = [first.1, second.1].map(|name| name.bytes().map(|byte| byte.to_ascii_lowercase()));
    first.0.cmp(&second.0).then_with(|| if is_backward { a.rev().cmp(b.rev()) } else { a.cmp(b) })
}

impl Neighbours {
    pub fn new(decls: &[uir::Decl]) -> Self {
        let keys: Vec<Key> = decls.iter().map(key).collect();
        Self([false, true].map(|is_backward| {
            let mut positions: Vec<usize> = (0..decls.len()).collect();
            positions.sort_by(|&a, &b| compare(keys[a], keys[b], is_backward));
            positions
        }))
    }

    /// The positions of the declarations around `name`, rising. Some may be of another namespace.
    pub fn around(&self, decls: &[uir::Decl], namespace: Namespace, name: &str) -> Vec<usize> {
        let wanted = (Some(namespace as u8), name);
        let mut found = Vec::new();
        for (positions, is_backward) in self.0.iter().zip([false, true]) {
            let at = positions.partition_point(|&other| compare(key(&decls[other]), wanted, is_backward).is_lt());
            found.extend(&positions[at.saturating_sub(REACH)..positions.len().min(at + REACH)]);
        }
        found.sort_unstable();
        found.dedup();
        found
    }
}
