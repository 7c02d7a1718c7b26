//! One instruction in the syntax that the assemblers of GNU and LLVM share.

use std::fmt::Write;

use cerune_base::System;
use cerune_codegen::text::Naming;

use crate::lir::*;

const SIZE_LETTERS: [char; 5] = ['b', 'h', 's', 'd', 'q'];

/// Appends `inst`, as [`Form::spelling`] says.
pub fn instruction(inst: &Inst, naming: &impl Naming, out: &mut String) {
    let mut characters = spelling(inst).chars();
    while let Some(character) = characters.next() {
        match character {
            '%' => _ = write!(out, "{}", named(inst, characters.next()).number()),
            '$' => field(inst, characters.next(), naming, out),
            _ => out.push(character),
        }
    }
}

/// The manual's alias, where there is one.
fn spelling(inst: &Inst) -> &'static str {
    let is_negative = inst.immediate < 0;
    match inst.op {
        Op::AddImmediate if inst.immediate == 0 && (inst.d == SP || inst.n == SP) => "mov $d, $n",
        Op::AddImmediate if is_negative => "sub $d, $n, $i",
        Op::AddFlagsImmediate if is_negative => "subs $d, $n, $i",
        Op::SubFlagsImmediate if is_negative => "adds $d, $n, $i",
        Op::CompareImmediate if is_negative => "cmn $n, $i",
        Op::MoveZero if inst.amount == 0 => "mov $d, $i",
        Op::ChooseOrNext if inst.n == ZR && inst.m == ZR => "cset $d, $~",
        Op::ExtractSigned if inst.amount == 0 && inst.size == Size::Double => match inst.immediate {
            8 => "sxtb $d, w%n",
            16 => "sxth $d, w%n",
            32 => "sxtw $d, w%n",
            _ => inst.op.form().spelling,
        },
        op => op.form().spelling,
    }
}

fn named(inst: &Inst, letter: Option<char>) -> Reg {
    match letter {
        Some('d') => inst.d,
        Some('n') => inst.n,
        Some('m') => inst.m,
        _ => inst.a,
    }
}

fn register(reg: Reg, size: Size, out: &mut String) {
    let is_wide = size >= Size::Double;
    _ = match reg {
        ZR => write!(out, "{}", if is_wide { "xzr" } else { "wzr" }),
        SP => write!(out, "sp"),
        _ if reg.is_float() => write!(out, "{}{}", SIZE_LETTERS[size as usize], reg.number()),
        _ => write!(out, "{}{}", if is_wide { 'x' } else { 'w' }, reg.number()),
    };
}

fn field(inst: &Inst, letter: Option<char>, naming: &impl Naming, out: &mut String) {
    let size_letter = SIZE_LETTERS[inst.size as usize];
    match letter {
        Some('m') if let Some((size, _)) = inst.modifier.extension() => register(inst.m, size, out),
        Some('d' | 'n' | 'm' | 'a') => register(named(inst, letter), inst.size, out),
        Some('i') => immediate(inst, out),
        Some('k') => _ = write!(out, "#{}", inst.amount),
        Some('s') => modifier(inst, out),
        Some('c') => out.push_str(inst.condition.name()),
        Some('~') => out.push_str(inst.condition.negated().name()),
        Some('!') if matches!(inst.condition, Condition::NotEqual | Condition::Less) => out.push('n'),
        Some('l') => _ = write!(out, "{}{size_letter}", 16 / inst.size.bytes()),
        Some('u') if inst.m == ZR && inst.modifier == Modifier::Left && !inst.has_scaled_offset() => out.push('u'),
        Some('z') if inst.size < Size::Word => out.push(size_letter),
        Some('z') if inst.op == Op::LoadSigned => out.push('w'),
        Some('@') => address(inst, out),
        Some('t') => target(inst, naming, out),
        _ => {}
    }
}

fn immediate(inst: &Inst, out: &mut String) {
    let (value, magnitude) = (inst.immediate, inst.immediate.unsigned_abs());
    _ = match (inst.op.form().shape, inst.size) {
        (Shape::Immediate, _) if magnitude >= 1 << 12 => write!(out, "#{}, lsl #12", magnitude >> 12),
        (Shape::Mask, Size::Word) => write!(out, "#{:#x}", value as u32),
        (Shape::Mask, _) => write!(out, "#{value:#x}"),
        (Shape::SmallFloat, Size::Word) => write!(out, "#{:?}", f32::from_bits(value as u32)),
        (Shape::SmallFloat, _) => write!(out, "#{:?}", f64::from_bits(value as u64)),
        _ => write!(out, "#{magnitude}"),
    };
}

fn modifier(inst: &Inst, out: &mut String) {
    _ = match (inst.modifier, inst.amount) {
        (Modifier::Left | Modifier::Whole, 0) => Ok(()),
        (modifier, 0) if modifier.extension().is_some() => write!(out, ", {modifier}"),
        (modifier, amount) => write!(out, ", {modifier} #{amount}"),
    };
}

fn address(inst: &Inst, out: &mut String) {
    out.push('[');
    register(inst.n, Size::Double, out);
    let offset = inst.immediate;
    _ = match inst.modifier {
        _ if inst.m != ZR && inst.amount > 0 => write!(out, ", x{}, lsl #{}]", inst.m.number(), inst.amount),
        _ if inst.m != ZR => write!(out, ", x{}]", inst.m.number()),
        Modifier::StepBefore => write!(out, ", #{offset}]!"),
        Modifier::StepAfter => write!(out, "], #{offset}"),
        _ if offset == 0 => write!(out, "]"),
        _ => write!(out, ", #{offset}]"),
    };
}

fn target(inst: &Inst, naming: &impl Naming, out: &mut String) {
    let symbol = match inst.target {
        Target::Label(label) => return naming.label(label, out),
        _ => inst.symbol(),
    };
    let is_darwin = naming.target().system() == System::Darwin;
    let (prefix, suffix) = match inst.op {
        Op::SiteLow => return out.push_str(&format!("#{}", naming.node_number(inst.site()) & 0xffff)),
        Op::SiteHigh => return out.push_str(&format!("#{}", naming.node_number(inst.site()) >> 16)),
        Op::Jump | Op::Call => return naming.referent(symbol, out),
        Op::Page => ("", if is_darwin { "@PAGE" } else { "" }),
        _ if is_darwin => ("", "@PAGEOFF"),
        _ => (":lo12:", ""),
    };
    out.push_str(prefix);
    naming.referent(symbol, out);
    out.push_str(suffix);
    if inst.immediate != 0 {
        _ = write!(out, "{:+}", inst.immediate);
    }
}
