//! The `block`s and `loop`s that give each jump of a function a label.
//!
//! A loop spans its own blocks. A forward jump needs a `block` that ends at its target, and that starts at the first
//! jump there, or as much earlier as it must to nest with the scopes that end on the way.

use std::cmp::Reverse;

use cerune_pir::Inst;

use crate::structure::Structure;

/// The scope through which a jump reaches the block at `target`.
#[derive(Clone, Copy)]
pub struct Label {
    pub target: usize,
    pub is_loop: bool,
}

/// It holds the blocks at `start..end`.
#[derive(Clone, Copy)]
pub struct Scope {
    pub label: Label,
    pub start: usize,
    pub end: usize,
}

/// In the order in which they open.
pub fn scopes(structure: &Structure) -> Vec<Scope> {
    let mut scopes = Vec::new();
    for (target, block) in structure.blocks.iter().enumerate() {
        scopes.extend(block.loop_end.map(|end| Scope { label: Label { target, is_loop: true }, start: target, end }));
        let is_fallen_into = |source: usize| {
            source + 1 == target
                && block.entries == 1
                && !matches!(structure.blocks[source].terminator, Inst::Switch { .. })
        };
        if block.entries > 0 && !is_fallen_into(block.first_source) {
            scopes.push(Scope { label: Label { target, is_loop: false }, start: block.first_source, end: target });
        }
    }
    // Inner ones first. Of those that end together, the block is outermost.
    scopes.sort_by_key(|scope| (scope.end, !scope.label.is_loop, Reverse(scope.start)));
    let mut outermost: Vec<Scope> = Vec::new();
    for scope in &mut scopes {
        while let Some(inner) = outermost.pop_if(|inner| inner.end > scope.start) {
            scope.start = scope.start.min(inner.start);
        }
        outermost.push(*scope);
    }
    scopes.reverse();
    scopes.sort_by_key(|scope| scope.start);
    scopes
}
