//! Symbolic values, each kept once and in a normal form.
//!
//! Invariant: two values with one number are equal whatever their symbols stand for. The converse holds only as far
//! as back ends need it, so each rule here answers a rewrite that one of them makes.

use cerune_base::{Map, Table, id};

id!(pub Value);

/// Operations that wrap, and extend their result by zeros.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Arithmetic {
    Add,
    Subtract,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
}

/// What a condition asks of the flags. The first three take numbers as unsigned.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Relation {
    Equal,
    Below,
    BelowOrEqual,
    Less,
    LessOrEqual,
    /// Any other, by a number of the back end's choice.
    Other(u8),
}

/// Each looks only at as many low bytes of its operands as its size says.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    Arithmetic(Arithmetic),
    ZeroExtend,
    SignExtend,
    /// A word of which only the low bytes were written. The others are taken to be the same in both versions.
    Partial,
    /// The first operand with some bytes from the second, where the third says.
    Insert,
    /// The flags of a comparison.
    Compare,
    /// The flags that arithmetic leaves. They tell at least whether its result is zero.
    FlagsOf(Arithmetic),
    /// Whether the flags say this.
    Holds(Relation),
    /// Any other function, by a number of the back end's choice. One that commutes has two operands.
    Opaque {
        name: u32,
        commutes: bool,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Term {
    Symbol,
    Constant(i64),
    /// A value that is neither a constant nor an offset, plus a number that is not 0.
    Offset(Value, i64),
    Node(Operation, u8, [Value; 3]),
    /// The eight bytes at an address.
    Word {
        memory: Value,
        address: Value,
    },
    /// Memory after a store.
    Stored {
        memory: Value,
        address: Value,
        size: u8,
        value: Value,
    },
}

#[derive(Default)]
pub struct Terms {
    terms: Table<Value, Term>,
    known: Map<Term, Value>,
}

impl Terms {
    /// The stack pointer at the function's entry.
    const STACK: Value = Value(0);

    /// Forgets all values. It comes before any other use.
    pub fn restart(&mut self) {
        self.terms.clear();
        self.known.clear();
        self.symbol();
    }

    pub fn symbol(&mut self) -> Value {
        self.terms.push(Term::Symbol)
    }

    fn intern(&mut self, term: Term) -> Value {
        *self.known.entry(term).or_insert_with(|| self.terms.push(term))
    }

    pub fn constant(&mut self, number: i64) -> Value {
        self.intern(Term::Constant(number))
    }

    fn as_constant(&self, value: Value) -> Option<i64> {
        if let Term::Constant(number) = self.terms[value] { Some(number) } else { None }
    }

    pub fn stack_address(&mut self, offset: i64) -> Value {
        self.join_offset(Some(Self::STACK), offset)
    }

    pub fn as_stack_offset(&self, value: Value) -> Option<i64> {
        let (base, offset) = self.split_offset(value);
        (base == Some(Self::STACK)).then_some(offset)
    }

    /// A constant has no base.
    pub fn split_offset(&self, value: Value) -> (Option<Value>, i64) {
        match self.terms[value] {
            Term::Constant(number) => (None, number),
            Term::Offset(base, offset) => (Some(base), offset),
            _ => (Some(value), 0),
        }
    }

    pub fn join_offset(&mut self, base: Option<Value>, offset: i64) -> Value {
        match base {
            None => self.constant(offset),
            Some(base) if offset == 0 => base,
            Some(base) => self.intern(Term::Offset(base, offset)),
        }
    }

    pub fn load(&mut self, mut memory: Value, address: Value) -> Value {
        let (base, offset) = self.split_offset(address);
        // A store that has the same base, and misses the word, is not seen.
        while let Term::Stored { memory: before, address: stored_at, size, .. } = self.terms[memory] {
            let (other_base, other_offset) = self.split_offset(stored_at);
            if other_base != base || (-7..size.into()).contains(&offset.wrapping_sub(other_offset)) {
                break;
            }
            memory = before;
        }
        match self.terms[memory] {
            Term::Stored { address: stored_at, size: 8, value, .. } if stored_at == address => value,
            _ => self.intern(Term::Word { memory, address }),
        }
    }

    pub fn store(&mut self, memory: Value, address: Value, size: u8, value: Value) -> Value {
        let value = self.zero_extend(size, value);
        self.intern(Term::Stored { memory, address, size, value })
    }

    pub fn before_last_store(&self, memory: Value) -> Option<Value> {
        if let Term::Stored { memory, .. } = self.terms[memory] { Some(memory) } else { None }
    }

    pub fn apply(&mut self, operation: Operation, size: u8, operands: [Value; 3]) -> Value {
        let [first, second, third] = operands.map(|operand| self.zero_extend(size, operand));
        match operation {
            Operation::Arithmetic(arithmetic) => self.arithmetic(arithmetic, size, first, second),
            Operation::ZeroExtend => first,
            Operation::SignExtend => self.sign_extend(size, first),
            Operation::Partial if size == 8 => first,
            Operation::Holds(relation) => self.holds(relation, first),
            _ if commutes(operation) => self.binary(operation, size, first, second),
            _ => self.intern(Term::Node(operation, size, [first, second, third])),
        }
    }

    fn binary(&mut self, operation: Operation, size: u8, left: Value, right: Value) -> Value {
        let (left, right) = if commutes(operation) && right.0 < left.0 { (right, left) } else { (left, right) };
        self.intern(Term::Node(operation, size, [left, right, right]))
    }

    pub fn zero_extend(&mut self, size: u8, value: Value) -> Value {
        if size == 8 {
            return value;
        }
        match self.terms[value] {
            Term::Constant(number) => self.constant(number & ((1 << (8 * size)) - 1)),
            Term::Node(Operation::ZeroExtend | Operation::Arithmetic(_), own, _) if own <= size => value,
            Term::Node(Operation::ZeroExtend | Operation::SignExtend | Operation::Partial, own, [inner, ..])
                if own >= size =>
            {
                self.zero_extend(size, inner)
            }
            _ => self.intern(Term::Node(Operation::ZeroExtend, size, [value; 3])),
        }
    }

    /// `value` has only `size` bytes.
    fn sign_extend(&mut self, size: u8, value: Value) -> Value {
        let spare = 64 - 8 * size;
        match self.terms[value] {
            _ if size == 8 => value,
            Term::Constant(number) => self.constant(number << spare >> spare),
            Term::Node(Operation::ZeroExtend, own, [inner, ..])
                if own == size && matches!(self.terms[inner], Term::Node(Operation::SignExtend, ..)) =>
            {
                inner
            }
            Term::Node(Operation::Arithmetic(Arithmetic::And), _, [left, right, _])
                if size == 4 && (self.is_short_mask(left) || self.is_short_mask(right)) =>
            {
                value
            }
            _ => self.intern(Term::Node(Operation::SignExtend, size, [value; 3])),
        }
    }

    fn is_short_mask(&self, value: Value) -> bool {
        self.as_constant(value).is_some_and(|mask| (0..1 << 31).contains(&mask))
    }

    /// The operands have only `size` bytes.
    fn arithmetic(&mut self, arithmetic: Arithmetic, size: u8, left: Value, right: Value) -> Value {
        let constants = (self.as_constant(left), self.as_constant(right));
        match (arithmetic, constants) {
            // A rotation has one form, whichever way its halves are put together.
            (Arithmetic::Add | Arithmetic::Or, _) if self.are_halves(size, left, right) => self.xor(size, left, right),
            (Arithmetic::Add, _) => self.add(size, left, right),
            (Arithmetic::Subtract, (_, Some(number))) => {
                let negated = self.constant(number.wrapping_neg());
                let negated = self.zero_extend(size, negated);
                self.add(size, left, negated)
            }
            (Arithmetic::ShiftLeft, (_, Some(1))) => self.add(size, left, left),
            (Arithmetic::Xor, _) => self.xor(size, left, right),
            (Arithmetic::And, (Some(left), Some(right))) => self.constant(left & right),
            (Arithmetic::And, _) if size == 8 && (self.is_short_mask(left) || self.is_short_mask(right)) => {
                self.apply(Operation::Arithmetic(arithmetic), 4, [left, right, right])
            }
            _ => self.binary(Operation::Arithmetic(arithmetic), size, left, right),
        }
    }

    /// Constants move outward, so that an address is the same however its offset was added up.
    fn add(&mut self, size: u8, left: Value, right: Value) -> Value {
        let ((left, left_offset), (right, right_offset)) = (self.split_offset(left), self.split_offset(right));
        let base = match (left, right) {
            (Some(left), Some(right)) if self.are_halves(8, left, right) => Some(self.xor(8, left, right)),
            (Some(left), Some(right)) => Some(self.binary(Operation::Arithmetic(Arithmetic::Add), 8, left, right)),
            _ => left.or(right),
        };
        let sum = self.join_offset(base, left_offset.wrapping_add(right_offset));
        self.zero_extend(size, sum)
    }

    /// Cancels enough to follow a swap by three `xor`s.
    fn xor(&mut self, size: u8, left: Value, right: Value) -> Value {
        const XOR: Operation = Operation::Arithmetic(Arithmetic::Xor);
        if left == right {
            return self.constant(0);
        }
        for (one, other) in [(left, right), (right, left)] {
            match self.terms[one] {
                Term::Constant(0) => return other,
                Term::Node(XOR, _, [first, second, _]) if first == other => return second,
                Term::Node(XOR, _, [first, second, _]) if second == other => return first,
                _ => {}
            }
        }
        self.binary(XOR, size, left, right)
    }

    /// Whether they are `x << n` and `x >> (width - n)`, in either order.
    fn are_halves(&mut self, size: u8, left: Value, right: Value) -> bool {
        let width = 8 * i64::from(size);
        [(left, right), (right, left)].into_iter().any(|(low, high)| {
            let Term::Node(Operation::Arithmetic(Arithmetic::ShiftRight), own, [whole, count, _]) = self.terms[low]
            else {
                return false;
            };
            let Some(count) = self.as_constant(count).filter(|count| own == size && (1..width).contains(count)) else {
                return false;
            };
            let rest = self.constant(width - count);
            self.arithmetic(Arithmetic::ShiftLeft, size, whole, rest) == high
        })
    }

    fn holds(&mut self, relation: Relation, flags: Value) -> Value {
        match (relation, self.terms[flags]) {
            (Relation::Less | Relation::LessOrEqual, Term::Node(Operation::Compare, size, [left, right, _])) => {
                let (left, right) = (self.sign_extend(size, left), self.sign_extend(size, right));
                self.relate(relation, left, right)
            }
            (
                Relation::Equal | Relation::Below | Relation::BelowOrEqual,
                Term::Node(Operation::Compare, _, [left, right, _]),
            ) => self.relate_unsigned(relation, left, right),
            (Relation::Equal, Term::Node(Operation::FlagsOf(arithmetic), size, [left, right, _])) => {
                let (result, zero) = (self.arithmetic(arithmetic, size, left, right), self.constant(0));
                self.relate_unsigned(relation, result, zero)
            }
            _ => self.intern(Term::Node(Operation::Holds(relation), 0, [flags; 3])),
        }
    }

    /// Against a number below 128, a negative value is the greater whether or not its sign was extended.
    fn relate_unsigned(&mut self, relation: Relation, left: Value, right: Value) -> Value {
        let is_small = self.as_constant(right).is_some_and(|number| (0..128).contains(&number));
        let whole = if let Term::Node(Operation::ZeroExtend, _, [whole, ..]) = self.terms[left] { whole } else { left };
        match self.terms[whole] {
            Term::Node(Operation::SignExtend, _, [narrow, ..]) if is_small => self.relate(relation, narrow, right),
            _ => self.relate(relation, left, right),
        }
    }

    /// Between whole words.
    fn relate(&mut self, relation: Relation, left: Value, right: Value) -> Value {
        let truth = match (relation, self.as_constant(left).zip(self.as_constant(right))) {
            (Relation::Equal, Some((left, right))) => left == right,
            (Relation::Below, Some((left, right))) => (left as u64) < right as u64,
            (Relation::BelowOrEqual, Some((left, right))) => left as u64 <= right as u64,
            (Relation::Less, Some((left, right))) => left < right,
            (Relation::LessOrEqual, Some((left, right))) => left <= right,
            _ => return self.binary(Operation::Holds(relation), 8, left, right),
        };
        self.constant(truth.into())
    }
}

fn commutes(operation: Operation) -> bool {
    match operation {
        Operation::Arithmetic(arithmetic) | Operation::FlagsOf(arithmetic) => {
            matches!(arithmetic, Arithmetic::Add | Arithmetic::And | Arithmetic::Or | Arithmetic::Xor)
        }
        Operation::Opaque { commutes, .. } => commutes,
        _ => false,
    }
}
