//! Turns one instruction into bytes.
//!
//! Invariant: of the encodings of an instruction we choose the one that GNU `as` does, so that assembling our text
//! gives our bytes. `tests.rs` holds every operation to `iced-x86`, and to `as`.
//!
//! [`Assembler::encode`] is inlined where the operation is known, and all that it looks up then folds away.

use cerune_link::{Referent, Relocation, RelocationKind};

use super::{Assembler, Jump};
use crate::lir::{
    Immediate, Inst, Label, Mem, Op, RAX, RBP, RSP, Reg, Rm, Shape, Size, Sizing, fits_i8, fits_i32, fits_u32,
};
use crate::vector::{Encoding, Operands, Packed};

const REX: u8 = 0x40;
const REX_WIDE: u8 = 0x48;
const OPERAND_SIZE_PREFIX: u8 = 0x66;
const FS_PREFIX: u8 = 0x64;
const GS_PREFIX: u8 = 0x65;
const REGISTER_MODE: u8 = 0xc0;
pub const SHORT_JUMP: u8 = 0xeb;
pub const SHORT_JUMP_IF: u8 = 0x70;

/// What comes before the operands. A prefix of 0 is absent.
#[derive(Clone, Copy)]
struct Head {
    prefix: u8,
    rex: u8,
    opcode: u16,
}

impl Head {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn of(inst: &Inst) -> Self {
        let form = inst.op.form();
        let wide = if inst.size == Size::Quad { REX_WIDE } else { 0 };
        let opcode = form.opcode | if inst.op.is_conditional() { inst.condition as u16 } else { 0 };
        let (prefix, rex, opcode) = match (form.sizing, inst.size) {
            (Sizing::Integer, Size::Byte) => (0, byte_register_rex(inst.reg), opcode & !1),
            (Sizing::Integer, Size::Word) | (Sizing::Packed, Size::Quad) => (OPERAND_SIZE_PREFIX, 0, opcode),
            (Sizing::Integer, _) => (0, wide, opcode),
            (Sizing::Fixed | Sizing::Packed, _) => (0, 0, opcode),
            (Sizing::Prefixed(prefix), _) => (prefix, 0, opcode),
            (Sizing::Mixed(prefix), _) => (prefix, wide, opcode),
            (Sizing::Scalar, Size::Quad) => (0xf2, 0, opcode),
            (Sizing::Scalar, _) => (0xf3, 0, opcode),
        };
        Self { prefix, rex, opcode }
    }

    /// Extends a register field: `bit` is 4 for `reg`, 2 for an index and 1 for a base.
    #[inline(always)]
    fn extended(self, number: u8, bit: u8) -> Self {
        Self { rex: self.rex | ((number >> 3) * bit), ..self }
    }

    /// These bytes and then the `length` bytes of `rest`, lowest first, and how many there are.
    #[inline(always)]
    fn before(self, rest: u64, length: usize) -> (u64, usize) {
        let (mut bytes, mut length) = (rest << 8 | u64::from(self.opcode as u8), length + 1);
        let rex = if self.rex == 0 { 0 } else { self.rex | REX };
        for byte in [(self.opcode >> 8) as u8, rex, self.prefix] {
            (bytes, length) = if byte == 0 { (bytes, length) } else { (bytes << 8 | u64::from(byte), length + 1) };
        }
        (bytes, length)
    }
}

/// Without a REX prefix, byte registers 4 to 7 are `ah` to `bh`.
#[inline(always)]
fn byte_register_rex(reg: Reg) -> u8 {
    if (4..8).contains(&reg.0) { REX } else { 0 }
}

impl Assembler {
    /// Appends the low `length` bytes of `bytes`.
    #[inline(always)]
    fn put(&mut self, (bytes, length): (u64, usize)) {
        self.buffer.put(bytes, length);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn encode(&mut self, inst: Inst) {
        let head = Head::of(&inst);
        match (inst.op.form().shape, inst.rm) {
            (Shape::ToRegMirrored, Rm::Reg(source)) => {
                let rex = head.rex | if inst.size == Size::Byte { byte_register_rex(source) } else { 0 };
                self.between_registers(Head { opcode: head.opcode ^ 2, rex, ..head }, source.number(), inst.reg);
            }
            (Shape::ToReg | Shape::ToRegMirrored | Shape::ToRm, _) => self.with_operands(head, inst.reg.number(), inst),
            (Shape::Digit(digit), _) => self.with_operands(head, digit, inst),
            (Shape::SameReg, _) => self.between_registers(head, inst.reg.number(), inst.reg),
            (Shape::InOpcode, _) if inst.op == Op::Constant => self.constant(inst.reg, inst.immediate),
            (Shape::InOpcode, _) => self.in_opcode(head, inst.reg),
            (Shape::Bare, _) if inst.op == Op::SavedState => self.put(head.before(0xd0, 1)),
            (Shape::Bare, _) => self.put(head.before(0, 0)),
            (Shape::Relative, Rm::Symbol(target, offset)) => {
                self.put(head.before(0, 4));
                self.relocate(RelocationKind::Call32, target, offset - 4);
            }
            (Shape::Relative, Rm::Label(label)) => self.jump(head, inst.size == Size::Byte, label),
            (Shape::Pseudo, _) if inst.op == Op::Packed => self.packed(Packed::from(&inst)),
            (Shape::Pseudo, Rm::Label(label)) => self.draft.labels[label] = self.offset(),
            _ => unreachable!("the emitter expands pseudo-instructions, and jumps name their target"),
        }
    }

    #[cold]
    #[inline(never)]
    fn packed(&mut self, packed: Packed) {
        let (form, is_vex) = (packed.mnemonic.form(), packed.encoding != Encoding::Legacy);
        let mut head = Head { prefix: form.prefix, rex: 0, opcode: 0x0f00 | form.opcode & 0xff };
        if is_vex {
            self.put(packed.vex_prefix());
            head = Head { prefix: 0, rex: 0, opcode: form.opcode & 0xff };
        }
        // VEX has taken the high bits. No kernel has `r12` for an index, which would then be none.
        let low = |reg: Reg| if is_vex && reg != Reg::NONE { Reg((reg.number() & 7).into()) } else { reg };
        let field = if let Operands::Shift(digit) = form.operands { digit } else { low(packed.reg).number() };
        match packed.rm {
            Rm::Reg(reg) => self.between_registers(head, field, low(reg)),
            Rm::Mem(mem) => self.with_memory(head, field, Mem { base: low(mem.base), index: low(mem.index), ..mem }),
            Rm::Symbol(target, offset) => self.with_symbol(head, field, target, offset - i32::from(form.has_immediate)),
            _ => self.put(head.before(0, 0)),
        }
        self.put((packed.immediate.into(), form.has_immediate.into()));
    }

    #[inline(always)]
    fn between_registers(&mut self, head: Head, field: u8, rm: Reg) {
        let modrm = REGISTER_MODE | (field & 7) << 3 | rm.number() & 7;
        self.put(head.extended(field, 4).extended(rm.number(), 1).before(modrm.into(), 1));
    }

    #[inline(always)]
    fn in_opcode(&mut self, head: Head, reg: Reg) {
        let opcode = head.opcode as u8 | reg.number() & 7;
        self.put(Head { opcode: u16::from(opcode), ..head }.extended(reg.number(), 1).before(0, 0));
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn with_operands(&mut self, mut head: Head, field: u8, inst: Inst) {
        let form = inst.op.form();
        let full = inst.size.bytes().min(4) as usize;
        let immediate_length = match form.immediate {
            Immediate::Absent => 0,
            Immediate::Byte if form.sizing == Sizing::Integer && inst.immediate == 1 => {
                head.opcode += 0x10;
                0
            }
            Immediate::Byte => 1,
            Immediate::Short if full > 1 && fits_i8(inst.immediate) => {
                head.opcode |= 2;
                1
            }
            Immediate::Short | Immediate::Full => full,
        };
        let has_accumulator_form = matches!((form.shape, form.immediate), (Shape::Digit(_), Immediate::Short));
        match inst.rm {
            Rm::Reg(RAX) if (has_accumulator_form || inst.op == Op::TestImmediate) && immediate_length == full => {
                let opcode = if has_accumulator_form { u16::from(field) << 3 | 4 } else { 0xa8 } | head.opcode & 1;
                self.put(Head { opcode, ..head }.before(0, 0));
            }
            Rm::Reg(rm) => {
                head.rex |= if inst.op.rm_size(inst.size) == Size::Byte { byte_register_rex(rm) } else { 0 };
                self.between_registers(head, field, rm);
            }
            Rm::Mem(mem) => self.with_memory(head, field, mem),
            Rm::Symbol(target, offset) => self.with_symbol(head, field, target, offset - immediate_length as i32),
            Rm::Thread(_) | Rm::ThreadPointer => {
                let (prefix, offset) =
                    if let Rm::Thread(offset) = inst.rm { (GS_PREFIX, offset) } else { (FS_PREFIX, 0) };
                let absolute = u64::from(0x2504 | u16::from(field & 7) << 3);
                self.put(Head { prefix, ..head }.extended(field, 4).before(absolute, 2));
                self.put((offset as u64, 4));
            }
            Rm::None | Rm::Label(_) => unreachable!("the operation takes a register or memory"),
        }
        if inst.op == Op::StoreSite {
            self.put((0, 4));
            self.relocate(RelocationKind::Number32, Referent::FirstNode(inst.site().func), inst.site().node.0 as i32);
        } else if form.immediate != Immediate::Absent {
            self.put((inst.immediate as u64, immediate_length));
        }
    }

    #[inline(always)]
    fn with_memory(&mut self, head: Head, field: u8, mem: Mem) {
        let (base, has_index) = (mem.base.number() & 7, mem.index != Reg::NONE);
        if !has_index && base != RSP.number() && head.prefix == 0 {
            return self.with_base(head, field, mem.base, mem.offset);
        }
        // The number of `rsp` means "an index byte follows" as a base, and "none" as an index.
        let index = if has_index { mem.index } else { RSP }.number();
        let has_index_byte = has_index | (base == RSP.number());
        let mode = u8::from((mem.offset != 0) | (base == RBP.number())) + u8::from(!fits_i8(mem.offset.into()));
        let modrm = mode << 6 | (field & 7) << 3 | if has_index_byte { RSP.number() } else { base };
        let rest = u16::from_le_bytes([modrm, mem.shift << 6 | (index & 7) << 3 | base]);
        let head = head.extended(field, 4).extended(index, 2).extended(mem.base.number(), 1);
        self.put(head.before(rest.into(), 1 + usize::from(has_index_byte)));
        self.put((mem.offset as u64, [0, 1, 4][usize::from(mode)]));
    }

    /// The usual memory operand, with which a whole instruction fits one word unless it has a prefix.
    #[inline(always)]
    fn with_base(&mut self, head: Head, field: u8, base: Reg, offset: i32) {
        let mode = u8::from((offset != 0) | (base.number() & 7 == RBP.number())) + u8::from(!fits_i8(offset.into()));
        let modrm = mode << 6 | (field & 7) << 3 | base.number() & 7;
        let rest = u64::from(offset as u32) << 8 | u64::from(modrm);
        // The modes 0, 1 and 2 take 0, 1 and 4 bytes.
        let offset_length = usize::from(mode * mode);
        self.put(head.extended(field, 4).extended(base.number(), 1).before(rest, 1 + offset_length));
    }

    #[inline(always)]
    fn with_symbol(&mut self, head: Head, field: u8, target: Referent, offset: i32) {
        self.put(head.extended(field, 4).before(u64::from((field & 7) << 3 | 5), 1));
        self.put((0, 4));
        self.relocate(RelocationKind::Relative32, target, offset - 4);
    }

    /// Hands the last four bytes to the linker.
    #[inline(always)]
    fn relocate(&mut self, kind: RelocationKind, target: Referent, addend: i32) {
        self.draft.code.relocations.push(Relocation { offset: self.buffer.length() - 4, kind, target, addend });
    }

    #[inline(always)]
    fn constant(&mut self, reg: Reg, value: i64) {
        let head = |rex, opcode| Head { prefix: 0, rex, opcode };
        if fits_u32(value) {
            self.in_opcode(head(0, Op::Constant.form().opcode), reg);
            self.put((value as u64, 4));
        } else if fits_i32(value) {
            self.between_registers(head(REX_WIDE, Op::StoreImmediate.form().opcode), 0, reg);
            self.put((value as u64, 4));
        } else {
            self.in_opcode(head(REX_WIDE, Op::Constant.form().opcode), reg);
            self.put((value as u64, 8));
        }
    }

    #[inline(always)]
    fn jump(&mut self, head: Head, is_near: bool, label: Label) {
        let is_conditional = head.opcode > 0xff;
        let short = if is_conditional { SHORT_JUMP_IF | head.opcode as u8 & 15 } else { SHORT_JUMP };
        let (start, target) = (self.offset(), self.labels[label]);
        if target != Label::UNBOUND && !self.shortens_later {
            let distance = i64::from(target) - i64::from(start);
            if fits_i8(distance - 2) && head.opcode != Op::Call.form().opcode {
                self.put((u64::from(short) | ((distance - 2) as u64) << 8, 2));
            } else {
                self.put(head.before((distance - 5 - i64::from(is_conditional)) as u32 as u64, 4));
            }
        } else {
            self.put(if is_near { (short.into(), 2) } else { head.before(0, 4) });
            self.jumps.push(Jump { end: self.offset(), label, length: (self.offset() - start) as u8 });
        }
    }
}
