//! The primitives and bundled functions that the executors do in Rust.
//!
//! Each only reads its arguments, where they lie, but for an `inout` first one. The caller drops any that it owns.
//!
//! # Safety
//!
//! Every `unsafe` block here is the body of a [`Maker::primitive`], and every `unsafe fn` a part of one. It gets the
//! addresses of live arguments, and of room for the result, of the types that the bundled source declares. It checks
//! each index and count that the program chose.
#![allow(unsafe_code, unsafe_op_in_unsafe_fn)]

mod array;
mod outside;
mod sort;
mod system;
mod text;

use std::ops::Range;

use cerune_base::StopCode;
use cerune_hir::{Raw, TypeId};
use cerune_stdlib::HostFn;

use crate::fault::Fault;
use crate::handler::{Code, Maker, Place};
use crate::value::{Address, Buffer, ValueShape, hash};

/// One call of a primitive or host function.
#[derive(Clone, Copy)]
pub struct Invocation<'a, 'args> {
    pub maker: Maker<'a>,
    pub args: &'args [Place<'a>],
    /// `void` has a shape too.
    pub result: &'a ValueShape<'a>,
    pub dest: usize,
}

impl<'a> Invocation<'a, '_> {
    fn args<const N: usize>(&self) -> [Place<'a>; N] {
        debug_assert!(!self.args.iter().any(|arg| arg.shape.ty.is_scalar() && arg.is_packed()), "it is read as a word");
        self.args.try_into().expect("a bundled function has the parameters that `HostFn` gives it")
    }

    pub fn host(self, function: HostFn) -> Code<'a> {
        match function.module() {
            "std:array" | "rt:ordering" => self.array(function),
            "rt:array" => self.new_array(),
            // What a constant holds must not differ from build to build.
            "std:map" => self.maker.query(self.args(), self.dest, |machine, [slots]| unsafe {
                Ok(if machine.is_at_compile_time() { 0 } else { slots.read() })
            }),
            "std:text" | "rt:string" => self.text(function),
            _ => self.system(function),
        }
    }

    /// Any but [`Raw::Stop`].
    pub fn raw(self, op: Raw) -> Code<'a> {
        let Self { maker, dest, .. } = self;
        match op {
            Raw::Sqrt => self.map(|word| f64::from_bits(word).sqrt().to_bits()),
            Raw::Bitcast => self.map(|word| word),
            Raw::CountOnes => self.map(|word| word.count_ones().into()),
            Raw::LeadingZeros => self.map(|word| word.leading_zeros().into()),
            Raw::TrailingZeros => self.map(|word| word.trailing_zeros().into()),
            Raw::MulHigh => maker.query(self.args(), dest, |_, [lhs, rhs]| unsafe {
                Ok(((u128::from(lhs.read::<u64>()) * u128::from(rhs.read::<u64>())) >> 64) as u64)
            }),
            Raw::Close => {
                let shape = self.args[0].shape;
                maker.effect(self.args(), dest, move |_, [environment], dest| unsafe {
                    crate::value::retain(environment, shape);
                    crate::value::close(environment, shape.ty, dest);
                    Ok(())
                })
            }
            Raw::Trace => maker.effect(self.args(), dest, |machine, [event, place], _| unsafe {
                if let Some(trace) = machine.system.streams.trace() {
                    trace.probe(Buffer::at(event).bytes(), Buffer::at(place).bytes());
                }
                Ok(())
            }),
            Raw::TakeElement | Raw::PutElement | Raw::Unshare => self.raw_array(op),
            Raw::SortOrder => {
                let shape = self.args[0].shape;
                maker.walk(self.args(), dest, move |effort, [lhs, rhs]| unsafe {
                    crate::value::sort_order(lhs, rhs, shape, effort) as i64 as u64
                })
            }
            Raw::Hash => {
                let shape = self.args[0].shape;
                maker.walk(self.args(), dest, move |effort, [value, state]| unsafe {
                    hash(value, shape, state.read(), effort)
                })
            }
            _ => maker.refuse("use raw memory"),
        }
    }

    fn map(self, apply: impl Fn(u64) -> u64 + Copy + 'a) -> Code<'a> {
        self.maker.query(self.args(), self.dest, move |_, [operand]| unsafe { Ok(apply(operand.read())) })
    }
}

/// Writes the variant of an `Option` to `dest`, and gives the place of a `Some`'s value.
unsafe fn start_option<'a>(
    option: &'a ValueShape<'a>,
    dest: Address,
    is_some: bool,
) -> Option<(Address, &'a ValueShape<'a>)> {
    option.width.store(dest, u64::from(!is_some));
    let value = option.variant(0).fields[0];
    is_some.then_some((dest.plus(value.offset), value.shape))
}

#[inline]
pub fn checked_count(count: i64) -> Result<usize, Fault> {
    if count < 0 {
        return Err(Fault::operand(StopCode::ArrayLengthOutOfRange, TypeId::I64, count as u64));
    }
    Ok(usize::try_from(count).unwrap_or(usize::MAX))
}

#[inline]
pub fn checked_range(from: i64, to: i64, length: usize) -> Result<Range<usize>, Fault> {
    if from < 0 || from > to || to > length as i64 {
        return Err(Fault::explained(StopCode::ArrayRangeOutOfBounds, format!("range {from}..{to}, length {length}")));
    }
    Ok(from as usize..to as usize)
}
