//! What each instruction does. A step is a type, so that one handler can be made of several.

use std::marker::PhantomData;
use std::sync::atomic::{Ordering, compiler_fence};

use cerune_pir::abi::buffer;

use super::cpu::{Cpu, Exit, Flow, Slot, Step};
use crate::Test;

/// `c`, as a register or an immediate.
#[inline(always)]
fn value<const IMMEDIATE: bool>(cpu: &Cpu) -> u64 {
    if IMMEDIATE { cpu.slot().c } else { cpu.get(cpu.slot().c) }
}

#[inline(always)]
fn give(cpu: &mut Cpu, result: u64) -> Flow {
    cpu.set(cpu.slot().a, result);
    Flow::Next
}

#[inline(always)]
fn unless(fails: bool, exit: Exit) -> Flow {
    if fails { Flow::Exit(exit) } else { Flow::Next }
}

#[inline(always)]
fn jump_if(cpu: &mut Cpu, is_taken: bool) -> Flow {
    if !is_taken {
        return Flow::Next;
    }
    // Keeps this a branch. As a conditional move, it would make all later slots wait for the test.
    compiler_fence(Ordering::SeqCst);
    cpu.jump(0)
}

#[inline(always)]
fn address<const INDEXED: bool>(cpu: &Cpu, index: u64) -> u64 {
    let Slot { b, k, m, .. } = cpu.slot();
    let scaled = if INDEXED { cpu.get(index).wrapping_mul(m.into()) } else { 0 };
    cpu.get(b).wrapping_add(k as u64).wrapping_add(scaled)
}

#[inline(always)]
fn element<const BYTES: usize>(buffer: u64, index: u64) -> u64 {
    buffer.wrapping_add(index.wrapping_mul(BYTES as u64)).wrapping_add(buffer::ELEMENTS as u64)
}

#[inline(always)]
fn length(cpu: &Cpu, buffer: u64) -> u64 {
    cpu.load_after::<{ buffer::LENGTH as usize }, 8>(buffer)
}

macro_rules! steps {
    ($($(#[$doc:meta])* $name:ident $(<$($param:ident: $ty:ty),*>)? = |$cpu:pat_param, $slot:pat_param| $body:expr;)*) => {$(
        $(#[$doc])*
        pub(super) struct $name $(<$(const $param: $ty),*>)?;

        impl $(<$(const $param: $ty),*>)? Step for $name $(<$($param),*>)? {
            #[inline(always)]
            fn run(cpu: &mut Cpu) -> Flow {
                let ($slot, $cpu) = (cpu.slot(), cpu);
                $body
            }
        }
    )*};
}

steps! {
    Trap = |_, _| Flow::Exit(Exit::Trap);
    Stop = |_, _| Flow::Exit(Exit::Stop);
    CallHost = |_, _| Flow::Exit(Exit::Host);
    /// Follows the call of an entry point.
    Finish = |_, _| Flow::Exit(Exit::Returned);

    Move<IMMEDIATE: bool> = |cpu, _| give(cpu, value::<IMMEDIATE>(cpu));
    Select<IMMEDIATE: bool> = |cpu, slot| {
        give(cpu, std::hint::select_unpredictable(cpu.get(slot.b) != 0, value::<IMMEDIATE>(cpu), cpu.get(slot.k as u32)))
    };
    Compare<TEST: u8, IMMEDIATE: bool> = |cpu, _| give(cpu, holds::<TEST, IMMEDIATE>(cpu).into());
    /// By the divisor `c`, through its reciprocal: see [`reciprocal`].
    DivideByConstant<GIVES_REMAINDER: bool> = |cpu, slot| {
        let (dividend, factor) = (cpu.get(slot.b) as i64, slot.wide() as i64);
        let high = (((i128::from(dividend) * i128::from(factor)) >> 64) as i64).wrapping_add(dividend);
        let quotient = high.wrapping_shr((slot.c >> 32) as u32) - (dividend >> 63);
        let remainder = dividend.wrapping_sub(quotient.wrapping_mul((slot.c as u32).into()));
        give(cpu, if GIVES_REMAINDER { remainder } else { quotient } as u64)
    };

    Element<INDEXED: bool> = |cpu, slot| give(cpu, address::<INDEXED>(cpu, slot.c));
    Load<BYTES: usize, SIGNED: bool, INDEXED: bool> = |cpu, slot| {
        let (word, spare) = (cpu.load::<BYTES>(address::<INDEXED>(cpu, slot.c)), 64 - 8 * BYTES);
        give(cpu, if SIGNED { ((word << spare) as i64 >> spare) as u64 } else { word })
    };
    Store<BYTES: usize, INDEXED: bool, IMMEDIATE: bool> = |cpu, slot| {
        cpu.store::<BYTES>(address::<INDEXED>(cpu, slot.a.into()), value::<IMMEDIATE>(cpu));
        Flow::Next
    };
    MoveBytes<IMMEDIATE: bool> = |cpu, slot| {
        let (to, from, size) = (cpu.get(slot.a), cpu.get(slot.b), value::<IMMEDIATE>(cpu));
        let Some((to, from)) = span(cpu, to, size).zip(span(cpu, from, size)) else { return Flow::Exit(Exit::Trap) };
        cpu.memory().copy_within(from, to.start);
        Flow::Next
    };
    /// A `MoveBytes` of a few words, for which calling the library would take longer.
    MoveWords<COUNT: usize> = |cpu, slot| {
        let (to, from) = (cpu.get(slot.a), cpu.get(slot.b));
        let words: [u64; COUNT] = std::array::from_fn(|word| cpu.load::<8>(from.wrapping_add(8 * word as u64)));
        (0..).zip(words).for_each(|(word, value)| cpu.store::<8>(to.wrapping_add(8 * word), value));
        Flow::Next
    };
    FillBytes<IMMEDIATE: bool> = |cpu, slot| {
        let (to, byte, size) = (cpu.get(slot.a), cpu.get(slot.b), value::<IMMEDIATE>(cpu));
        let Some(to) = span(cpu, to, size) else { return Flow::Exit(Exit::Trap) };
        cpu.memory()[to].fill(byte as u8);
        Flow::Next
    };

    CheckIndex<IMMEDIATE: bool> = |cpu, slot| unless(value::<IMMEDIATE>(cpu) >= length(cpu, cpu.get(slot.b)), Exit::Stop);
    /// An indexed load or store of a whole element, whose scale and offset are thereby known.
    LoadElement<BYTES: usize> = |cpu, slot| give(cpu, cpu.load::<BYTES>(element::<BYTES>(cpu.get(slot.b), cpu.get(slot.c))));
    StoreElement = |cpu, slot| {
        cpu.store::<8>(element::<8>(cpu.get(slot.b), cpu.get(slot.a)), cpu.get(slot.c));
        Flow::Next
    };
    /// A `CheckIndex`, and then a load with the same buffer and index: of a whole element, or of a field.
    CheckedLoad<BYTES: usize, IS_WHOLE: bool> = |cpu, slot| {
        let (buffer, index) = (cpu.get(slot.b), cpu.get(slot.c));
        if index >= length(cpu, buffer) {
            return Flow::Exit(Exit::Stop);
        }
        cpu.advance();
        let field = |slot: Slot| buffer.wrapping_add(slot.k as u64).wrapping_add(index.wrapping_mul(slot.m.into()));
        give(cpu, cpu.load::<BYTES>(if IS_WHOLE { element::<BYTES>(buffer, index) } else { field(cpu.slot()) }))
    };
    /// A `JumpIfShared`, and then the store of a whole element of the same buffer.
    UniqueStore = |cpu, slot| {
        let buffer = cpu.get(slot.b);
        if cpu.load::<8>(buffer) != 1 {
            std::hint::cold_path();
            return cpu.jump(0);
        }
        cpu.advance();
        cpu.store::<8>(element::<8>(buffer, cpu.get(cpu.slot().a)), cpu.get(cpu.slot().c));
        Flow::Next
    };
    Retain = |cpu, slot| {
        cpu.store::<8>(cpu.get(slot.b), cpu.load::<8>(cpu.get(slot.b)).wrapping_add(1));
        Flow::Next
    };
    Release = |cpu, slot| {
        let buffer = cpu.get(slot.b);
        let count = cpu.load::<8>(buffer).wrapping_sub(1);
        cpu.store::<8>(buffer, count);
        jump_if(cpu, count == 0)
    };
    JumpIfShared = |cpu, slot| {
        if cpu.load::<8>(cpu.get(slot.b)) == 1 {
            return Flow::Next;
        }
        std::hint::cold_path();
        jump_if(cpu, true)
    };

    Jump = |cpu, _| cpu.jump(0);
    JumpIf<TEST: u8, IMMEDIATE: bool> = |cpu, _| jump_if(cpu, holds::<TEST, IMMEDIATE>(cpu));
    Switch = |cpu, slot| cpu.jump(1 + cpu.get(slot.b).min(slot.k as u64) as usize);
    Blame = |cpu, slot| {
        cpu.store::<4>(cpu.shared.state, slot.m.into());
        Flow::Next
    };
    StopIf<TEST: u8, IMMEDIATE: bool> = |cpu, _| unless(holds::<TEST, IMMEDIATE>(cpu), Exit::Stop);
    Call<HAS_FRAME: bool> = |cpu, _| cpu.call::<HAS_FRAME>();
    Return<IMMEDIATE: bool> = |cpu, _| cpu.give_back(value::<IMMEDIATE>(cpu));
}

/// For a divisor from 2 on, a factor and a shift such that the upper half of the product, plus the dividend, shifted,
/// is the quotient rounded down (Granlund and Montgomery, figure 5.2).
pub(super) fn reciprocal(divisor: u32) -> (u64, u32) {
    let shift = (divisor - 1).ilog2();
    (((1u128 << (64 + shift)) / u128::from(divisor) + 1) as u64, shift)
}

#[inline(always)]
fn span(cpu: &mut Cpu, start: u64, size: u64) -> Option<std::ops::Range<usize>> {
    super::memory::span(cpu.memory(), start, size)
}

#[inline(always)]
fn holds<const TEST: u8, const IMMEDIATE: bool>(cpu: &Cpu) -> bool {
    let (b, c) = (cpu.get(cpu.slot().b), value::<IMMEDIATE>(cpu));
    let is_met = match const { Test::ALL[TEST as usize] } {
        Test::Eq | Test::Ne => b == c,
        Test::LtS | Test::GeS => (b as i64) < c as i64,
        Test::LeS | Test::GtS => b as i64 <= c as i64,
        Test::LtU | Test::GeU => b < c,
        Test::LeU | Test::GtU => b <= c,
        Test::EqF | Test::NotEqF => f64::from_word(b) == f64::from_word(c),
        Test::LtF | Test::NotLtF => f64::from_word(b) < f64::from_word(c),
        Test::LeF | Test::NotLeF => f64::from_word(b) <= f64::from_word(c),
        Test::GtF | Test::NotGtF => f64::from_word(b) > f64::from_word(c),
        Test::GeF | Test::NotGeF => f64::from_word(b) >= f64::from_word(c),
    };
    is_met != (TEST & 1 == 1)
}

/// One step, and then that of the next slot.
pub(super) struct Then<First, Second>(PhantomData<(First, Second)>);

impl<First: Step, Second: Step> Step for Then<First, Second> {
    #[inline(always)]
    fn run(cpu: &mut Cpu) -> Flow {
        match First::run(cpu) {
            Flow::Next => {
                cpu.advance();
                Second::run(cpu)
            }
            other => other,
        }
    }
}

/// How a number lies in a register.
trait Word {
    fn from_word(word: u64) -> Self;
    fn to_word(self) -> u64;
}

macro_rules! words {
    ($($ty:ty: $from:expr, $to:expr;)*) => {$(
        impl Word for $ty {
            #[inline(always)]
            fn from_word(word: u64) -> Self {
                $from(word)
            }

            #[inline(always)]
            fn to_word(self) -> u64 {
                $to(self)
            }
        }
    )*};
}

words! {
    u64: u64::from, u64::from;
    i64: u64::cast_signed, i64::cast_unsigned;
    f64: f64::from_bits, f64::to_bits;
    f32: |word| f32::from_bits(word as u32), |number: f32| u64::from(number.to_bits());
}

/// Each operator names the type of its operands. One that gives an `Option` stops at `None`.
macro_rules! operators {
    (unary { $($unary:ident: $from:ty = $convert:expr;)* } binary { $($binary:ident: $ty:ty = $combine:expr;)* }) => {
        steps! {
            $($unary = |cpu, slot| {
                let convert: fn($from) -> _ = $convert;
                give(cpu, Word::to_word(convert(Word::from_word(cpu.get(slot.b)))))
            };)*
            $($binary<IMMEDIATE: bool> = |cpu, slot| {
                let combine: fn($ty, $ty) -> _ = $combine;
                let result: Option<$ty> = combine(Word::from_word(cpu.get(slot.b)), Word::from_word(value::<IMMEDIATE>(cpu))).into();
                result.map_or(Flow::Exit(Exit::Stop), |result| give(cpu, result.to_word()))
            };)*
        }
    };
}

operators! {
    unary {
        ExtendI8: i64 = |b| i64::from(b as i8);
        ExtendI16: i64 = |b| i64::from(b as i16);
        ExtendI32: i64 = |b| i64::from(b as i32);
        CountOnes: u64 = |b| u64::from(b.count_ones());
        LeadingZeros: u64 = |b| u64::from(b.leading_zeros());
        TrailingZeros: u64 = |b| u64::from(b.trailing_zeros());
        Sqrt: f64 = f64::sqrt;
        Trunc: f64 = f64::trunc;
        Floor: f64 = f64::floor;
        Ceil: f64 = f64::ceil;
        RoundEven: f64 = f64::round_ties_even;
        SignedToF32: i64 = |b| b as f32;
        UnsignedToF32: u64 = |b| b as f32;
        SignedToF64: i64 = |b| b as f64;
        UnsignedToF64: u64 = |b| b as f64;
        ToSigned: f64 = |b| b as i64;
        ToUnsigned: f64 = |b| b as u64;
        Promote: f32 = f64::from;
        Demote: f64 = |b| b as f32;
    }
    binary {
        Add: u64 = u64::wrapping_add;
        Sub: u64 = u64::wrapping_sub;
        Mul: u64 = u64::wrapping_mul;
        DivS: i64 = |b, c| b.checked_div(c).unwrap_or(0);
        DivU: u64 = |b, c| b.checked_div(c).unwrap_or(0);
        RemS: i64 = |b, c| b.checked_rem(c).unwrap_or(0);
        RemU: u64 = |b, c| b.checked_rem(c).unwrap_or(0);
        MulHighS: i64 = |b, c| ((i128::from(b) * i128::from(c)) >> 64) as i64;
        MulHighU: u64 = |b, c| ((u128::from(b) * u128::from(c)) >> 64) as u64;
        And: u64 = |b, c| b & c;
        Or: u64 = |b, c| b | c;
        Xor: u64 = |b, c| b ^ c;
        Shl: u64 = |b, c| b.wrapping_shl(c as u32);
        ShrS: i64 = |b, c| b.wrapping_shr(c as u32);
        ShrU: u64 = |b, c| b.wrapping_shr(c as u32);
        AddCheckedS: i64 = i64::checked_add;
        AddCheckedU: u64 = u64::checked_add;
        SubCheckedS: i64 = i64::checked_sub;
        SubCheckedU: u64 = u64::checked_sub;
        MulCheckedS: i64 = i64::checked_mul;
        MulCheckedU: u64 = u64::checked_mul;
        AddF32: f32 = |b, c| b + c;
        AddF64: f64 = |b, c| b + c;
        SubF32: f32 = |b, c| b - c;
        SubF64: f64 = |b, c| b - c;
        MulF32: f32 = |b, c| b * c;
        MulF64: f64 = |b, c| b * c;
        DivF32: f32 = |b, c| b / c;
        DivF64: f64 = |b, c| b / c;
    }
}
