//! One instruction in the AT&T syntax of GNU `as`.

use std::fmt::Write;

use cerune_base::Target;
use cerune_codegen::text::Naming;
use cerune_link::Referent;

use crate::lir::*;

#[rustfmt::skip]
const REGISTERS: [[&str; 16]; 5] = [
    ["%al", "%cl", "%dl", "%bl", "%spl", "%bpl", "%sil", "%dil", "%r8b", "%r9b", "%r10b", "%r11b", "%r12b", "%r13b", "%r14b", "%r15b"],
    ["%ax", "%cx", "%dx", "%bx", "%sp", "%bp", "%si", "%di", "%r8w", "%r9w", "%r10w", "%r11w", "%r12w", "%r13w", "%r14w", "%r15w"],
    ["%eax", "%ecx", "%edx", "%ebx", "%esp", "%ebp", "%esi", "%edi", "%r8d", "%r9d", "%r10d", "%r11d", "%r12d", "%r13d", "%r14d", "%r15d"],
    ["%rax", "%rcx", "%rdx", "%rbx", "%rsp", "%rbp", "%rsi", "%rdi", "%r8", "%r9", "%r10", "%r11", "%r12", "%r13", "%r14", "%r15"],
    ["%xmm0", "%xmm1", "%xmm2", "%xmm3", "%xmm4", "%xmm5", "%xmm6", "%xmm7", "%xmm8", "%xmm9", "%xmm10", "%xmm11", "%xmm12", "%xmm13", "%xmm14", "%xmm15"],
];

pub fn register(reg: Reg, size: Size) -> &'static str {
    REGISTERS[if reg.is_float() { 4 } else { size as usize }][usize::from(reg.number())]
}

fn number(value: impl Into<i64>, out: &mut String) {
    _ = write!(out, "{}", value.into());
}

/// Appends `inst`, whose encoding is `bytes`.
pub fn instruction(inst: &Inst, bytes: &[u8], naming: &impl Naming, out: &mut String) {
    let (form, size) = (inst.op.form(), operand_size(inst));
    if inst.op == Op::Padding {
        let bytes = Vec::from_iter(bytes.iter().map(|byte| format!("{byte:#04x}")));
        return out.extend([".byte ", &bytes.join(","), " # nop"]);
    }
    if inst.op == Op::Packed {
        let mut memory = String::new();
        operand(inst, naming, &mut memory);
        return crate::vector::Packed::from(inst).spell(memory, out);
    }
    if form.shape == Shape::Pseudo {
        operand(inst, naming, out);
        return out.push(':');
    }
    // Left to itself, an assembler would shorten the jump.
    if matches!(inst.rm, Rm::Label(_) | Rm::Symbol(..)) && matches!(inst.op, Op::Jump | Op::JumpIf) && bytes.len() > 2 {
        out.push_str("{disp32} ");
    }
    out.push_str(form.mnemonic);
    if inst.op.is_conditional() {
        out.push_str(inst.condition.name());
    }
    out.push_str(suffix(inst, size));
    if form.shape != Shape::Bare {
        out.push(' ');
    }

    if inst.op.shifts_by_cl() {
        out.push_str("%cl, ");
    } else if form.immediate != Immediate::Absent {
        out.push('$');
        number(if inst.op == Op::StoreSite { naming.node_number(inst.site()).into() } else { inst.immediate }, out);
        out.push_str(", ");
    }
    let reg = if inst.reg == Reg::NONE { "" } else { register(inst.reg, size) };
    match form.shape {
        Shape::ToReg | Shape::ToRegMirrored => {
            operand(inst, naming, out);
            out.extend([", ", reg]);
        }
        Shape::ToRm => {
            out.extend([reg, ", "]);
            operand(inst, naming, out);
        }
        Shape::Digit(_) | Shape::Relative => operand(inst, naming, out),
        Shape::SameReg => out.extend([reg, ", ", reg]),
        Shape::InOpcode => out.push_str(reg),
        Shape::Bare | Shape::Pseudo => {}
    }
}

fn operand_size(inst: &Inst) -> Size {
    match inst.op {
        Op::Constant if fits_u32(inst.immediate) => Size::Long,
        Op::Constant | Op::Push | Op::Pop => Size::Quad,
        _ => inst.size,
    }
}

fn suffix(inst: &Inst, size: Size) -> &'static str {
    match (inst.op, inst.op.form().sizing) {
        (Op::Constant, _) if size == Size::Quad && !fits_i32(inst.immediate) => "absq",
        (Op::BitsToFloat | Op::FloatToBits, _) if size == Size::Long => "d",
        (Op::Constant, _) | (_, Sizing::Integer | Sizing::Mixed(_)) => ["b", "w", "l", "q"][size as usize],
        (_, Sizing::Scalar | Sizing::Packed) => ["s", "d"][usize::from(size == Size::Quad)],
        (_, Sizing::Fixed | Sizing::Prefixed(_)) => "",
    }
}

fn operand(inst: &Inst, naming: &impl Naming, out: &mut String) {
    if inst.op == Op::JumpIndirect {
        out.push('*');
    }
    match inst.rm {
        Rm::None => {}
        Rm::Reg(reg) => out.push_str(register(reg, inst.op.rm_size(inst.size))),
        Rm::Label(label) => naming.label(label, out),
        Rm::ThreadPointer => out.push_str("%fs:0"),
        Rm::Thread(offset) => _ = write!(out, "%gs:{offset}"),
        Rm::Mem(Mem { base, index, shift, offset }) => {
            if offset != 0 {
                number(offset, out);
            }
            out.extend(["(", register(base, Size::Quad)]);
            if index != Reg::NONE {
                out.extend([",", register(index, Size::Quad), ["", ",2", ",4", ",8"][usize::from(shift)]]);
            }
            out.push(')');
        }
        Rm::Symbol(target, offset) => {
            let is_jump = inst.op.form().shape == Shape::Relative;
            naming.referent(target, out);
            let may_be_shared = matches!(target, Referent::Named(name) if !name.as_str().starts_with("cerune_"));
            if is_jump && may_be_shared && naming.target() == Target::Linux {
                out.push_str("@PLT");
            }
            if offset != 0 {
                _ = write!(out, "{offset:+}");
            }
            out.push_str(if is_jump { "" } else { "(%rip)" });
        }
    }
}
