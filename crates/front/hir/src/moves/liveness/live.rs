//! The cells that are live at one point.

use cerune_base::Table;

use crate::LocalId;

/// A saved [`Live`].
#[derive(Clone, Default)]
pub(super) struct State {
    /// No mask is empty.
    pub cells: Vec<(LocalId, u64)>,
    /// Every path from here stops, so nothing needs releasing on the way here.
    pub is_doomed: bool,
}

/// A sparse set: reading and changing one local is constant time, and saving it costs only what is live.
pub(super) struct Live {
    state: State,
    /// Meaningful only where it points back at the local.
    positions: Table<LocalId, usize>,
}

impl Live {
    pub fn new(local_count: usize) -> Self {
        Self { state: State::default(), positions: Table::filled(local_count, 0) }
    }

    pub fn is_doomed(&self) -> bool {
        self.state.is_doomed
    }

    pub fn get(&self, local: LocalId) -> u64 {
        self.position(local).map_or(0, |at| self.state.cells[at].1)
    }

    pub fn add(&mut self, local: LocalId, mask: u64) {
        match self.position(local) {
            Some(at) => self.state.cells[at].1 |= mask,
            None if mask == 0 => {}
            None => {
                self.positions[local] = self.state.cells.len();
                self.state.cells.push((local, mask));
            }
        }
    }

    pub fn remove(&mut self, local: LocalId, mask: u64) {
        let Some(at) = self.position(local) else { return };
        self.state.cells[at].1 &= !mask;
        if self.state.cells[at].1 == 0 {
            self.state.cells.swap_remove(at);
            if let Some(&(moved, _)) = self.state.cells.get(at) {
                self.positions[moved] = at;
            }
        }
    }

    pub fn save(&self) -> State {
        self.state.clone()
    }

    pub fn restore(&mut self, state: &State) {
        self.state.cells.clear();
        self.state.is_doomed = true;
        self.join(state);
    }

    pub fn join(&mut self, other: &State) {
        self.state.is_doomed &= other.is_doomed;
        other.cells.iter().for_each(|&(local, mask)| self.add(local, mask));
    }

    fn position(&self, local: LocalId) -> Option<usize> {
        let at = self.positions[local];
        self.state.cells.get(at).is_some_and(|cell| cell.0 == local).then_some(at)
    }
}
