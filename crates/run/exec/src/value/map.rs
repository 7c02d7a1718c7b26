//! The inside of `std:map`'s `Map`, which its text and its `==` need.

use super::shape::Field;
use super::{Address, ValueShape};

/// The entries of one map.
pub struct Entries<'a> {
    first: Address,
    pub count: usize,
    entry: &'a ValueShape<'a>,
    /// Empty, or for each entry a number that is larger the later it came.
    ages: &'a [i64],
}

impl<'a> Entries<'a> {
    /// Of the `Map` at `value`, which must outlive the result.
    pub unsafe fn of(value: Address, shape: &'a ValueShape<'a>) -> Self {
        let array = |name: &str| {
            let field = shape.variant(0).fields.iter().find(|field| field.name.as_str() == name);
            let field = field.expect("`std:map` declares this field");
            (field.shape.elements(value.plus(field.offset)), field.shape.element())
        };
        let (((first, count), entry), ((ages, age_count), _)) = (array("entries"), array("ages"));
        Self { first, count, entry, ages: ages.items(age_count) }
    }

    /// The indices of the entries, oldest first.
    pub fn order(&self) -> Vec<usize> {
        let mut order: Vec<usize> = (0..self.count).collect();
        if !self.ages.is_empty() {
            order.sort_unstable_by_key(|&index| self.ages[index]);
        }
        order
    }

    pub fn key(&self, index: usize) -> (Address, &'a ValueShape<'a>) {
        self.part(index, self.entry.variant(0).fields[0])
    }

    pub fn value(&self, index: usize) -> (Address, &'a ValueShape<'a>) {
        self.part(index, self.entry.variant(0).fields[1])
    }

    fn part(&self, index: usize, field: Field<'a>) -> (Address, &'a ValueShape<'a>) {
        (self.first.plus(index * self.entry.stride + field.offset), field.shape)
    }
}
