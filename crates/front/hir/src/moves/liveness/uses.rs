//! What the use of a place needs, and when it may take the value away.
//!
//! Why vacating is safe: the cells of `a[k]` are dead only between a point from which no path reads the element and
//! the assignments that end those paths. A read of the whole array, or by any other index, which may be equal, makes
//! them live. So does each point at which `k` may come to mean another element: a write to it, and the head of a loop
//! that holds the assignment. A `k` that is ever passed with `&` names nothing. And since a blank is a true value of
//! its type, an array that is dropped or stops the program in between needs no care.

use cerune_base::NodeId;

use super::Walk;
use crate::Node;
use crate::moves::places::{Key, PlaceId, Step};
use crate::moves::{CellSet, blank};

#[derive(Clone, Copy)]
pub(super) struct Use {
    /// `NONE` for what lies in no holder.
    pub place: PlaceId,
    reach: Reach,
}

#[derive(Clone, Copy, PartialEq)]
enum Reach {
    /// The place, no more and no less.
    Exact,
    /// Something that may lie anywhere in it.
    Within,
    /// Only its first cell: an uncounted field, or the way to a part.
    Shell,
}

impl Use {
    pub const NOTHING: Self = Self { place: PlaceId::NONE, reach: Reach::Within };

    pub fn shell_of(place: PlaceId) -> Self {
        Self { place, reach: Reach::Shell }
    }

    pub fn is_tracked(self) -> bool {
        self.place != PlaceId::NONE
    }

    pub fn is_exact(self) -> bool {
        self.reach == Reach::Exact
    }

    /// The use of some part of this.
    pub fn part(self) -> Self {
        if self.is_exact() { Self { reach: Reach::Within, ..self } } else { self }
    }
}

impl Walk<'_> {
    pub(super) fn resolve(&self, node: NodeId) -> Use {
        let (body, places) = (self.body, &self.moves.places);
        let exact = |place| Use { place, reach: Reach::Exact };
        match body.nodes[node] {
            Node::Local(local) if self.moves.is_view(local) => self.stacks.owners[local],
            Node::Local(local) => self.moves.roles[local].place.get().map_or(Use::NOTHING, exact),
            Node::Field { base, field } if self.moves.is_read_in_place(body, base) => {
                let outer = self.resolve(base);
                if !outer.is_exact() || !places[outer.place].is_split() {
                    return outer.part();
                }
                match places.field(outer.place, field) {
                    Some(place) => exact(place),
                    None if self.pool.is_counted(body.types[node]) => outer.part(),
                    None => Use::shell_of(outer.place),
                }
            }
            Node::Index { base, index } if self.moves.is_read_in_place(body, base) => {
                let outer = self.resolve(base);
                if !outer.is_exact() || !places[outer.place].has_elements {
                    return outer.part();
                }
                Key::of(body, index).and_then(|key| places.element(outer.place, key)).map_or(outer.part(), exact)
            }
            _ => Use::NOTHING,
        }
    }

    /// The cells that must hold their values while this use lasts.
    #[inline]
    pub(super) fn needs(&self, used: Use) -> CellSet {
        let Some(id) = used.place.get() else { return CellSet::default() };
        let place = &self.moves.places[id];
        let mut cells = CellSet::of(if used.reach == Reach::Shell { place.first_cell() } else { place.cells.clone() });
        if place.is_in_element {
            self.add_way(id, &mut cells);
        }
        cells
    }

    /// The cells that the checks of the indices in `place` read.
    pub(super) fn indexed_by(&self, place: NodeId) -> CellSet {
        match self.body.nodes[place] {
            Node::Field { base, .. } if self.moves.is_read_in_place(self.body, base) => self.indexed_by(base),
            Node::Index { base, .. } if self.moves.is_read_in_place(self.body, base) => {
                let array = self.resolve(base);
                let has_cell_of_its_own = array.is_exact() && self.moves.places[array.place].has_elements;
                self.needs(if has_cell_of_its_own { Use::shell_of(array.place) } else { array })
            }
            _ => CellSet::default(),
        }
    }

    /// Adds the arrays and shells around an element, and the elements that may be the same as one on the way to it.
    fn add_way(&self, mut id: PlaceId, cells: &mut CellSet) {
        let places = &self.moves.places;
        while places[id].is_in_element {
            let (place, parent) = (&places[id], &places[places[id].parent]);
            if let Step::Element = place.step {
                cells.insert(parent.cells.start..place.cells.start);
                cells.insert(place.cells.end..parent.cells.end);
            } else {
                cells.insert(parent.first_cell());
            }
            id = place.parent;
        }
    }

    /// The holder, or field of one, that `used` is.
    pub(super) fn owner(&self, used: Use) -> Option<PlaceId> {
        (used.is_exact() && !self.moves.places[used.place].is_in_element).then_some(used.place)
    }

    pub(super) fn is_movable(&self, used: Use) -> bool {
        let places = &self.moves.places;
        self.owner(used)
            .is_some_and(|place| places.cells(place).within(&self.live.cells).without(&places.in_elements).is_empty())
    }

    /// Whether nothing reads the value of `node` again, though its array lives on.
    pub(super) fn can_vacate(&self, node: NodeId, used: Use) -> bool {
        let (places, ty) = (&self.moves.places, self.body.types[node]);
        !self.is_rehearsal
            && used.place.get().is_some_and(|place| places[place].is_in_element)
            && self.pool.is_counted(ty)
            && places.cells(used.place).within(&self.live.cells).is_empty()
            && self.dead(&self.needs(used)).is_empty()
            && self.is_steady(node)
            && blank(self.pool, ty).is_some()
    }

    /// Whether `node` lies in a holder itself, at indices that no expression can change.
    pub(super) fn is_steady(&self, node: NodeId) -> bool {
        match self.body.nodes[node] {
            Node::Local(local) => !self.moves.is_view(local),
            Node::Field { base, .. } => self.is_steady(base),
            Node::Index { base, index } => match Key::of(self.body, index) {
                Some(Key::Variable(key)) if self.moves.is_exposed(key) => false,
                key => key.is_some() && self.is_steady(base),
            },
            _ => false,
        }
    }
}
