//! The places that live and die apart, and their *cells*.
//!
//! A local is split only as far as the body names its parts, so there are as many cells as the source asks for,
//! however wide a type is. Each place has a range of cells: its own, and then those of its parts.
//!
//! - A struct with a named field has a *shell*, which stands for its uncounted fields and for its being there at all,
//!   and a cell for all the counted fields that are not named.
//! - Any other place has one cell.
//! - An element that is assigned to, by indices that are constants or variables, is a place too. Its cells own nothing,
//!   since the array does. They say only whether the element's present value may be read.

use std::ops::{Index, Range};

use cerune_base::{Map, NodeId, Table, id};

use super::{CellSet, Release};
use crate::{Body, InternPool, LocalId, Node, TypeId};

id!(pub(super) PlaceId);

/// An index that names one element for as long as its variable, if it has one, is not written.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Key {
    Constant(u64),
    Variable(LocalId),
}

impl Key {
    pub fn of(body: &Body, index: NodeId) -> Option<Self> {
        match body.nodes[index] {
            Node::Scalar(bits) => Some(Self::Constant(bits.get())),
            Node::Local(local) => Some(Self::Variable(local)),
            _ => None,
        }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Step {
    Local(LocalId),
    Field(u32),
    Element,
}

pub(super) struct Place {
    pub parent: PlaceId,
    pub step: Step,
    ty: TypeId,
    /// Where its fields start in [`Places::fields`], if it is split.
    first_field: Option<u32>,
    pub has_elements: bool,
    /// Whether it is an element, or lies in one.
    pub is_in_element: bool,
    pub cells: Range<u32>,
}

impl Place {
    pub fn is_split(&self) -> bool {
        self.first_field.is_some()
    }

    /// Its shell, or the one cell of its own.
    pub fn first_cell(&self) -> Range<u32> {
        self.cells.start..self.cells.start + 1
    }

    fn own_cell_count(&self) -> u32 {
        1 + u32::from(self.is_split())
    }
}

#[derive(Default)]
pub(super) struct Places {
    /// A parent comes before its parts.
    all: Table<PlaceId, Place>,
    /// For each field of each split struct, its place or `NONE`.
    fields: Vec<PlaceId>,
    elements: Map<(PlaceId, Key), PlaceId>,
    /// The elements that each variable names, by variable.
    keyed: Vec<(LocalId, PlaceId)>,
    /// The place that each cell is an own cell of.
    of_cell: Vec<PlaceId>,
    /// The cells that stand for something to release.
    pub owning: CellSet,
    pub in_elements: CellSet,
}

impl Index<PlaceId> for Places {
    type Output = Place;

    #[inline]
    fn index(&self, id: PlaceId) -> &Place {
        &self.all[id]
    }
}

impl Places {
    pub fn clear(&mut self) {
        self.all.clear();
        self.fields.clear();
        self.elements.clear();
        self.keyed.clear();
        self.of_cell.clear();
    }

    pub fn cell_count(&self) -> u32 {
        self.of_cell.len() as u32
    }

    pub fn add(&mut self, parent: PlaceId, step: Step, ty: TypeId) -> PlaceId {
        let is_in_element =
            matches!(step, Step::Element) || parent.get().is_some_and(|parent| self.all[parent].is_in_element);
        self.all.push(Place { parent, step, ty, first_field: None, has_elements: false, is_in_element, cells: 0..0 })
    }

    /// Splits `parent`, and gives the place of this field, or `NONE` if that is not counted.
    pub fn name_field(&mut self, pool: &InternPool, parent: PlaceId, field: u32, ty: TypeId) -> PlaceId {
        let first = self.split(pool, parent);
        let slot = (first + field) as usize;
        if self.fields[slot] == PlaceId::NONE && pool.is_counted(ty) {
            self.fields[slot] = self.add(parent, Step::Field(field), ty);
        }
        self.fields[slot]
    }

    pub fn split(&mut self, pool: &InternPool, place: PlaceId) -> u32 {
        let place = &mut self.all[place];
        *place.first_field.get_or_insert_with(|| {
            let first = self.fields.len();
            self.fields.resize(first + struct_fields(pool, place.ty).len(), PlaceId::NONE);
            first as u32
        })
    }

    pub fn name_element(&mut self, array: PlaceId, key: Key, ty: TypeId) -> PlaceId {
        if let Some(known) = self.element(array, key) {
            return known;
        }
        let element = self.add(array, Step::Element, ty);
        self.all[array].has_elements = true;
        self.elements.insert((array, key), element);
        if let Key::Variable(variable) = key {
            self.keyed.push((variable, element));
        }
        element
    }

    #[inline]
    pub fn field(&self, parent: PlaceId, field: u32) -> Option<PlaceId> {
        self.fields[(self.all[parent].first_field? + field) as usize].get()
    }

    pub fn element(&self, array: PlaceId, key: Key) -> Option<PlaceId> {
        self.elements.get(&(array, key)).copied()
    }

    pub fn keys(&self) -> impl Iterator<Item = LocalId> {
        self.keyed.iter().map(|&(variable, _)| variable)
    }

    pub fn keyed_by(&self, variable: LocalId) -> impl Iterator<Item = PlaceId> {
        let start = self.keyed.partition_point(|row| row.0 < variable);
        self.keyed[start..].iter().take_while(move |row| row.0 == variable).map(|row| row.1)
    }

    #[inline]
    pub fn cells(&self, place: PlaceId) -> CellSet {
        CellSet::of(self.all[place].cells.clone())
    }

    /// Gives out the cells, once all places are named.
    pub fn number(&mut self) {
        self.keyed.sort_unstable();
        // The end of each range first counts its cells, and then marks where its next part goes.
        let mut total = 0;
        for id in self.all.ids().rev() {
            let count = self.all[id].cells.end + self.all[id].own_cell_count();
            self.all[id].cells = count..count;
            match self.all[id].parent.get() {
                Some(parent) => self.all[parent].cells.end += count,
                None => total += count,
            }
        }
        self.of_cell.resize(total as usize, PlaceId::NONE);
        (self.owning, self.in_elements) = Default::default();
        let mut next_local = 0;
        for id in self.all.ids() {
            let (count, parent) = (self.all[id].cells.start, self.all[id].parent);
            let next = if parent == PlaceId::NONE { &mut next_local } else { &mut self.all[parent].cells.end };
            let start = std::mem::replace(next, *next + count);
            let place = &mut self.all[id];
            let end = start + place.own_cell_count();
            place.cells = start..end;
            self.of_cell[start as usize..end as usize].fill(id);
            if place.is_in_element {
                self.in_elements.insert(start..end);
            } else {
                self.owning.insert(end - 1..end);
            }
        }
    }

    /// Visits the largest places that `cells`, all of them owning, cover.
    pub fn each_release(&self, pool: &InternPool, cells: &CellSet, visit: &mut dyn FnMut(Release)) {
        let (mut covered_until, mut path) = (0, Vec::new());
        for cell in cells.iter() {
            if cell < covered_until {
                continue;
            }
            let id = self.of_cell[cell as usize];
            let place = &self.all[id];
            path.clear();
            let local = self.trace(id, &mut path);
            if !place.is_split() || self.cells(id).within(&self.owning).without(cells).is_empty() {
                covered_until = place.cells.end;
                visit(Release { local, fields: &path });
                continue;
            }
            for (number, field) in (0..).zip(struct_fields(pool, place.ty)) {
                if pool.is_counted(field.ty) && self.field(id, number).is_none() {
                    path.push(number);
                    visit(Release { local, fields: &path });
                    path.pop();
                }
            }
        }
    }

    /// The local that `place` lies in. The fields on the way are added to `path`.
    fn trace(&self, place: PlaceId, path: &mut Vec<u32>) -> LocalId {
        match self.all[place].step {
            Step::Local(local) => local,
            Step::Field(field) => {
                let local = self.trace(self.all[place].parent, path);
                path.push(field);
                local
            }
            Step::Element => unreachable!("an element owns no cell"),
        }
    }
}

pub(super) fn struct_fields(pool: &InternPool, ty: TypeId) -> &[crate::Field] {
    &pool.definition(ty).expect("only a struct has named fields").variants[0].fields
}
