//! Chooses a handler for each instruction when an image is loaded.
//!
//! Where two common instructions follow each other, the first gets a handler that runs both. The second keeps its
//! own, so a jump may still land on it.

use std::marker::PhantomData;

use cerune_pir::abi::buffer;

use super::cpu::{Handler, Slot, Step, handler};
use super::steps::*;
use crate::{Image, Inst, Op, Test};

/// The slots of a verified image, and where each function starts. Each entry point has two before them all: its call,
/// and the way out.
pub(super) fn thread(image: &Image, entries: &[u32]) -> (Vec<Slot>, Vec<usize>) {
    let mut end = 2 * entries.len();
    let starts: Vec<usize> = image.functions.iter().map(|function| (end, end += function.code.len()).0).collect();
    // The slots never move, since they all fit.
    let mut slots: Vec<Slot> = Vec::with_capacity(end);
    let first = slots.as_ptr().expose_provenance();
    let prepare = |inst: &Inst, start: usize| {
        let address = |position: usize| (first + position * size_of::<Slot>()) as u64;
        let Inst { a, b, c, k, m, .. } = *inst;
        let slot = Slot { handler: single(inst), a, b, c, k, m };
        match inst.op {
            Op::Call => {
                let callee = &image.functions[k as usize];
                let c = u64::from(callee.frame_size) << 32 | u64::from(callee.register_count);
                Slot { c, ..slot }.with_wide(address(starts[k as usize]))
            }
            _ if has_reciprocal(inst) => {
                let (factor, shift) = reciprocal(c as u32);
                Slot { c: u64::from(shift) << 32 | c, ..slot }.with_wide(factor)
            }
            op if op.form().jumps() => slot.with_wide(address(start + k as usize)),
            _ => slot,
        }
    };
    for &entry in entries {
        let call = prepare(&Inst { a: 1, b: 1, k: entry as i32, ..Inst::of(Op::Call) }, 0);
        slots.extend([call, Slot { handler: handler::<Finish>, ..call }]);
    }
    for (function, &start) in image.functions.iter().zip(&starts) {
        for (at, inst) in function.code.iter().enumerate() {
            let (slot, code) = (prepare(inst, start), &function.code[at..]);
            slots.push(Slot { handler: common(image, code, First { image, code }).unwrap_or(slot.handler), ..slot });
        }
    }
    (slots, starts)
}

fn has_reciprocal(inst: &Inst) -> bool {
    matches!(inst.op, Op::DivS | Op::RemS) && inst.is_immediate && (2..=u32::MAX.into()).contains(&inst.c)
}

fn single(inst: &Inst) -> Handler {
    let (is_immediate, is_indexed) = (inst.is_immediate, inst.m != 0);
    macro_rules! by {
        ($flag:expr, $step:ident $(, $fixed:tt)*) => {
            if $flag { handler::<$step<$($fixed,)* true>> } else { handler::<$step<$($fixed,)* false>> }
        };
    }
    macro_rules! store {
        ($bytes:literal) => {
            if is_indexed { by!(is_immediate, Store, $bytes, true) } else { by!(is_immediate, Store, $bytes, false) }
        };
    }
    macro_rules! by_test {
        ($step:ident) => { by_test!($step: 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19) };
        ($step:ident: $($test:literal)*) => {{
            let handlers: [Handler; Test::ALL.len()] = [$(by!(is_immediate, $step, $test)),*];
            handlers[inst.test as usize]
        }};
    }
    macro_rules! choose {
        (plain: $($plain:ident)*; with_value: $($valued:ident)*; $($other:tt)*) => {
            match inst.op {
                $($other)*
                $(Op::$plain => handler::<$plain>,)*
                $(Op::$valued => by!(is_immediate, $valued),)*
            }
        };
    }
    choose! {
        plain: Trap Stop CallHost Retain Release JumpIfShared Jump Switch Blame ExtendI8 ExtendI16 ExtendI32 CountOnes
            LeadingZeros TrailingZeros Sqrt Trunc Floor Ceil RoundEven SignedToF32 UnsignedToF32 SignedToF64
            UnsignedToF64 ToSigned ToUnsigned Promote Demote;
        with_value: Move Select MoveBytes FillBytes CheckIndex Return Add Sub Mul DivS DivU RemS RemU MulHighS MulHighU
            And Or Xor Shl ShrS ShrU AddCheckedS AddCheckedU SubCheckedS SubCheckedU MulCheckedS MulCheckedU AddF32
            AddF64 SubF32 SubF64 MulF32 MulF64 DivF32 DivF64;
        op if has_reciprocal(inst) => by!(op == Op::RemS, DivideByConstant),
        Op::MoveBytes if is_immediate && inst.c == 16 => handler::<MoveWords<2>>,
        Op::MoveBytes if is_immediate && inst.c == 24 => handler::<MoveWords<3>>,
        Op::MoveBytes if is_immediate && inst.c == 32 => handler::<MoveWords<4>>,
        Op::Compare => by_test!(Compare),
        Op::JumpIf => by_test!(JumpIf),
        Op::StopIf => by_test!(StopIf),
        Op::Element => by!(is_indexed, Element),
        Op::LoadI8 => by!(is_indexed, Load, 1, true),
        Op::LoadU8 => by!(is_indexed, Load, 1, false),
        Op::LoadI16 => by!(is_indexed, Load, 2, true),
        Op::LoadU16 => by!(is_indexed, Load, 2, false),
        Op::LoadI32 => by!(is_indexed, Load, 4, true),
        Op::LoadU32 => by!(is_indexed, Load, 4, false),
        Op::Load64 => by!(is_indexed, Load, 8, false),
        Op::Store8 => store!(1),
        Op::Store16 => store!(2),
        Op::Store32 => store!(4),
        Op::Store64 => store!(8),
        Op::Call => handler::<Call<true>>,
    }
}

/// Takes a step, as a type, and the number of slots that it covers.
trait Visitor {
    fn visit<S: Step>(self, length: usize) -> Handler;
}

struct First<'a> {
    image: &'a Image,
    code: &'a [Inst],
}

impl Visitor for First<'_> {
    fn visit<S: Step>(self, length: usize) -> Handler {
        common(self.image, &self.code[length..], Second::<S>(PhantomData)).unwrap_or(handler::<S>)
    }
}

struct Second<First>(PhantomData<First>);

impl<First: Step> Visitor for Second<First> {
    fn visit<S: Step>(self, _: usize) -> Handler {
        handler::<Then<First, S>>
    }
}

type LoadWord = Load<8, false, false>;
type StoreWord = Store<8, false, false>;

/// Visits the step at the start of `code`, if it is a common one. There is a handler for every pair of these.
fn common<V: Visitor>(image: &Image, code: &[Inst], visitor: V) -> Option<Handler> {
    let shape = |inst: &Inst| (inst.op, inst.is_immediate, inst.m != 0);
    let (inst, next) = (code.first()?, code.get(1).map(shape));
    let is_whole = |at: usize, bytes: u32| (code[at].k, code[at].m) == (buffer::ELEMENTS, bytes);
    let has_same_buffer = code.get(1).is_some_and(|next| next.b == inst.b);
    let reads_checked = has_same_buffer && code[1].c == inst.c;
    macro_rules! step {
        ($step:ty) => {
            step!($step, 1)
        };
        ($step:ty, $length:literal) => {
            visitor.visit::<$step>($length)
        };
    }
    Some(match (shape(inst), next) {
        ((Op::CheckIndex, false, _), Some((Op::Load64, _, true))) if reads_checked => {
            if is_whole(1, 8) {
                step!(CheckedLoad<8, true>, 2)
            } else {
                step!(CheckedLoad<8, false>, 2)
            }
        }
        ((Op::CheckIndex, false, _), Some((Op::LoadU8, ..))) if reads_checked && is_whole(1, 1) => {
            step!(CheckedLoad<1, true>, 2)
        }
        ((Op::JumpIfShared, ..), Some((Op::Store64, false, _))) if has_same_buffer && is_whole(1, 8) => {
            step!(UniqueStore, 2)
        }
        ((Op::Load64, ..), _) if is_whole(0, 8) => step!(LoadElement<8>),
        ((Op::Store64, false, _), _) if is_whole(0, 8) => step!(StoreElement),
        ((Op::CheckIndex, false, _), _) => step!(CheckIndex<false>),
        ((Op::Load64, _, false), Some((Op::Store64, false, false))) => step!(Then<LoadWord, StoreWord>, 2),
        ((Op::Load64, _, false), _) => step!(LoadWord),
        ((Op::Load64, _, true), _) => step!(Load<8, false, true>),
        ((Op::Store64, false, false), _) => step!(StoreWord),
        ((Op::Store64, false, true), _) => step!(Store<8, true, false>),
        ((Op::LoadU8, _, false), _) => step!(Load<1, false, false>),
        ((Op::LoadU8, _, true), _) => step!(Load<1, false, true>),
        ((Op::Store8, true, true), _) => step!(Store<1, true, true>),
        ((Op::JumpIfShared, ..), _) => step!(JumpIfShared),
        ((Op::Move, false, _), Some((Op::Move, false, _))) => step!(Then<Move<false>, Move<false>>, 2),
        ((Op::Move, false, _), _) => step!(Move<false>),
        ((Op::Move, true, _), _) => step!(Move<true>),
        ((Op::Add, false, _), _) => step!(Add<false>),
        ((Op::Add, true, _), _) => step!(Add<true>),
        ((Op::Sub, false, _), _) => step!(Sub<false>),
        ((Op::Mul, true, _), _) => step!(Mul<true>),
        ((Op::And, false, _), _) => step!(And<false>),
        ((Op::And, true, _), _) => step!(And<true>),
        ((Op::Xor, false, _), _) => step!(Xor<false>),
        ((Op::ShrU, true, _), _) => step!(ShrU<true>),
        ((Op::AddCheckedS, false, _), _) => step!(AddCheckedS<false>),
        ((Op::AddCheckedS, true, _), _) => step!(AddCheckedS<true>),
        ((Op::SubCheckedS, true, _), _) => step!(SubCheckedS<true>),
        ((Op::MulCheckedS, false, _), _) => step!(MulCheckedS<false>),
        ((Op::AddF64, false, _), _) => step!(AddF64<false>),
        ((Op::SubF64, false, _), _) => step!(SubF64<false>),
        ((Op::MulF64, false, _), _) => step!(MulF64<false>),
        ((Op::StopIf, false, _), _) if inst.test == Test::GeU => step!(StopIf<{ Test::GeU as u8 }, false>),
        ((Op::StopIf, true, _), _) if inst.test == Test::GeU => step!(StopIf<{ Test::GeU as u8 }, true>),
        ((Op::JumpIf, is_immediate, _), _) => match (inst.test, is_immediate) {
            (Test::Eq, true) => step!(JumpIf<{ Test::Eq as u8 }, true>),
            (Test::Ne, true) => step!(JumpIf<{ Test::Ne as u8 }, true>),
            (Test::LtS, true) => step!(JumpIf<{ Test::LtS as u8 }, true>),
            (Test::GeS, true) => step!(JumpIf<{ Test::GeS as u8 }, true>),
            (Test::GeU, true) => step!(JumpIf<{ Test::GeU as u8 }, true>),
            (Test::GtS, false) => step!(JumpIf<{ Test::GtS as u8 }, false>),
            (Test::LtS, false) => step!(JumpIf<{ Test::LtS as u8 }, false>),
            (Test::GeS, false) => step!(JumpIf<{ Test::GeS as u8 }, false>),
            (Test::LeS, false) => step!(JumpIf<{ Test::LeS as u8 }, false>),
            (Test::LtU, false) => step!(JumpIf<{ Test::LtU as u8 }, false>),
            _ => return None,
        },
        ((Op::Jump, ..), _) => step!(Jump),
        ((Op::Call, ..), _) if image.functions[inst.k as usize].frame_size == 0 => step!(Call<false>),
        ((Op::Return, false, _), _) => step!(Return<false>),
        ((Op::Return, true, _), _) => step!(Return<true>),
        _ => return None,
    })
}
