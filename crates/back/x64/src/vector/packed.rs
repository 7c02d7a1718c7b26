//! The instructions of SSE2 and AVX2 that kernels use. Each is one [`Op::Packed`], whose immediate holds the rest.

use crate::lir::{Inst, Op, Reg, Rm, Size};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operands {
    /// `reg` is the result of `source` and `rm`. Without VEX, `source` is `reg`.
    Binary,
    /// `reg` is the result of `rm`.
    Unary,
    /// As `Unary`, where `rm` is never longer than 16 bytes.
    Widening,
    /// As `Unary`, where `reg` is never longer than 16 bytes.
    Narrowing,
    /// `rm` is the result of `reg`, and never longer than 16 bytes if it is a register.
    Store,
    /// As `Binary`, where `rm` has 16 bytes.
    Insert,
    /// `source` is the result of `rm`, with this digit in the place of `reg`.
    Shift(u8),
    /// As `Binary`, and the immediate names the register of a mask.
    Blend,
    Bare,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Form {
    /// With VEX, a `v` comes before it.
    pub mnemonic: &'static str,
    pub prefix: u8,
    /// The high byte is 1 for an opcode after `0f`, 2 for one after `0f 38`, and 3 after `0f 3a`.
    pub opcode: u16,
    pub operands: Operands,
    pub has_immediate: bool,
}

macro_rules! forms {
    ($($mnemonic:ident $prefix:literal $opcode:literal $operands:expr, $has_immediate:literal;)*) => {
        #[allow(non_camel_case_types)]
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Mnemonic { $($mnemonic,)* }

        impl Mnemonic {
            pub const ALL: &[Self] = &[$(Self::$mnemonic,)*];

            pub fn form(self) -> Form {
                use Operands::*;
                match self {$(
                    Self::$mnemonic => Form {
                        mnemonic: stringify!($mnemonic).trim_end_matches("_store"),
                        prefix: $prefix,
                        opcode: $opcode,
                        operands: $operands,
                        has_immediate: $has_immediate,
                    },
                )*}
            }
        }
    };
}

forms! {
    movaps 0 0x128 Unary, false;          movups 0 0x110 Unary, false;          movups_store 0 0x111 Store, false;
    movd 0x66 0x16e Unary, false;         movd_store 0x66 0x17e Store, false;
    movq 0xf3 0x17e Unary, false;         movq_store 0x66 0x1d6 Store, false;
    pinsrw 0x66 0x1c4 Binary, true;       pextrw 0x66 0x1c5 Unary, true;
    inserti128 0x66 0x338 Insert, true;   extracti128 0x66 0x339 Store, true;   permq 0x66 0x300 Unary, true;
    pbroadcastb 0x66 0x278 Widening, false; pbroadcastw 0x66 0x279 Widening, false;
    pbroadcastd 0x66 0x258 Widening, false; pbroadcastq 0x66 0x259 Widening, false;
    pmovsxbw 0x66 0x220 Widening, false;  pmovsxbd 0x66 0x221 Widening, false;  pmovsxbq 0x66 0x222 Widening, false;
    pmovsxwd 0x66 0x223 Widening, false;  pmovsxwq 0x66 0x224 Widening, false;  pmovsxdq 0x66 0x225 Widening, false;
    pmovzxbw 0x66 0x230 Widening, false;  pmovzxbd 0x66 0x231 Widening, false;  pmovzxbq 0x66 0x232 Widening, false;
    pmovzxwd 0x66 0x233 Widening, false;  pmovzxwq 0x66 0x234 Widening, false;  pmovzxdq 0x66 0x235 Widening, false;
    punpcklbw 0x66 0x160 Binary, false;   punpcklwd 0x66 0x161 Binary, false;
    punpckldq 0x66 0x162 Binary, false;   punpcklqdq 0x66 0x16c Binary, false;
    punpckhdq 0x66 0x16a Binary, false;   punpckhqdq 0x66 0x16d Binary, false;
    packsswb 0x66 0x163 Binary, false;    packssdw 0x66 0x16b Binary, false;    pshufd 0x66 0x170 Unary, true;

    paddb 0x66 0x1fc Binary, false;       paddw 0x66 0x1fd Binary, false;
    paddd 0x66 0x1fe Binary, false;       paddq 0x66 0x1d4 Binary, false;
    psubb 0x66 0x1f8 Binary, false;       psubw 0x66 0x1f9 Binary, false;
    psubd 0x66 0x1fa Binary, false;       psubq 0x66 0x1fb Binary, false;
    pmullw 0x66 0x1d5 Binary, false;      pmulld 0x66 0x240 Binary, false;
    pmuldq 0x66 0x228 Binary, false;      pmuludq 0x66 0x1f4 Binary, false;     psadbw 0x66 0x1f6 Binary, false;
    pand 0x66 0x1db Binary, false;        pandn 0x66 0x1df Binary, false;
    por 0x66 0x1eb Binary, false;         pxor 0x66 0x1ef Binary, false;        pblendvb 0x66 0x34c Blend, true;
    pcmpeqb 0x66 0x174 Binary, false;     pcmpeqw 0x66 0x175 Binary, false;
    pcmpeqd 0x66 0x176 Binary, false;     pcmpeqq 0x66 0x229 Binary, false;
    pcmpgtb 0x66 0x164 Binary, false;     pcmpgtw 0x66 0x165 Binary, false;
    pcmpgtd 0x66 0x166 Binary, false;     pcmpgtq 0x66 0x237 Binary, false;
    pminsb 0x66 0x238 Binary, false;      pminsw 0x66 0x1ea Binary, false;      pminsd 0x66 0x239 Binary, false;
    pmaxsb 0x66 0x23c Binary, false;      pmaxsw 0x66 0x1ee Binary, false;      pmaxsd 0x66 0x23d Binary, false;
    pminub 0x66 0x1da Binary, false;      pminuw 0x66 0x23a Binary, false;      pminud 0x66 0x23b Binary, false;
    pmaxub 0x66 0x1de Binary, false;      pmaxuw 0x66 0x23e Binary, false;      pmaxud 0x66 0x23f Binary, false;
    psllw 0x66 0x171 Shift(6), true;      pslld 0x66 0x172 Shift(6), true;      psllq 0x66 0x173 Shift(6), true;
    psrlw 0x66 0x171 Shift(2), true;      psrld 0x66 0x172 Shift(2), true;      psrlq 0x66 0x173 Shift(2), true;
    psraw 0x66 0x171 Shift(4), true;      psrad 0x66 0x172 Shift(4), true;      psrldq 0x66 0x173 Shift(3), true;
    pmovmskb 0x66 0x1d7 Unary, false;     movmskps 0 0x150 Unary, false;        movmskpd 0x66 0x150 Unary, false;

    addps 0 0x158 Binary, false;          addpd 0x66 0x158 Binary, false;
    subps 0 0x15c Binary, false;          subpd 0x66 0x15c Binary, false;
    mulps 0 0x159 Binary, false;          mulpd 0x66 0x159 Binary, false;
    divps 0 0x15e Binary, false;          divpd 0x66 0x15e Binary, false;
    minps 0 0x15d Binary, false;          minpd 0x66 0x15d Binary, false;
    maxps 0 0x15f Binary, false;          maxpd 0x66 0x15f Binary, false;
    cmpps 0 0x1c2 Binary, true;           cmppd 0x66 0x1c2 Binary, true;
    sqrtps 0 0x151 Unary, false;          sqrtpd 0x66 0x151 Unary, false;
    cvtdq2ps 0 0x15b Unary, false;        cvttps2dq 0xf3 0x15b Unary, false;    cvttpd2dq 0x66 0x1e6 Narrowing, false;
    cvtps2pd 0 0x15a Widening, false;     cvtpd2ps 0x66 0x15a Narrowing, false;
    zeroupper 0 0x177 Bare, false;
}

impl Mnemonic {
    /// Whether every x86-64 has it.
    pub fn is_sse2(self) -> bool {
        self.form().opcode >> 8 == 1
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Legacy,
    Vex128,
    Vex256,
}

#[derive(Clone, Copy, Debug)]
pub struct Packed {
    pub mnemonic: Mnemonic,
    pub encoding: Encoding,
    pub reg: Reg,
    pub source: Reg,
    pub rm: Rm,
    pub immediate: u8,
}

impl From<Packed> for Inst {
    fn from(packed: Packed) -> Self {
        let fields = [packed.mnemonic as u8, packed.encoding as u8, packed.source.number(), packed.immediate];
        Self::new(Op::Packed, Size::Long, packed.reg, packed.rm).with(u32::from_le_bytes(fields))
    }
}

impl From<&Inst> for Packed {
    fn from(inst: &Inst) -> Self {
        let [mnemonic, encoding, source, immediate] = (inst.immediate as u32).to_le_bytes();
        let encoding = [Encoding::Legacy, Encoding::Vex128, Encoding::Vex256][usize::from(encoding)];
        let (mnemonic, source) = (Mnemonic::ALL[usize::from(mnemonic)], Reg::float(source.into()));
        Self { mnemonic, encoding, reg: inst.reg, source, rm: inst.rm, immediate }
    }
}

impl Packed {
    /// The bytes before the opcode. Assemblers take the short form where it will do.
    pub fn vex_prefix(&self) -> (u64, usize) {
        let form = self.mnemonic.form();
        let is_high = |reg: Reg| u8::from(reg != Reg::NONE && reg.number() >= 8);
        let (index, base) = match self.rm {
            Rm::Reg(reg) => (0, is_high(reg)),
            Rm::Mem(mem) => (is_high(mem.index), is_high(mem.base)),
            _ => (0, 0),
        };
        let has_source =
            matches!(form.operands, Operands::Binary | Operands::Insert | Operands::Shift(_) | Operands::Blend);
        let source = if has_source { self.source.number() } else { 0 };
        let prefix = [0, 0x66, 0xf3, 0xf2].iter().position(|&prefix| prefix == form.prefix).unwrap_or(0) as u8;
        let last = (!source & 15) << 3 | u8::from(self.encoding == Encoding::Vex256) << 2 | prefix;
        let (reg, map) = (is_high(self.reg), (form.opcode >> 8) as u8);
        if (index, base, map) == (0, 0, 1) {
            return (u16::from_le_bytes([0xc5, (reg ^ 1) << 7 | last]).into(), 2);
        }
        let wide = u8::from(self.mnemonic == Mnemonic::permq) << 7;
        (u32::from_le_bytes([0xc4, (reg << 7 | index << 6 | base << 5) ^ 0xe0 | map, wide | last, 0]).into(), 3)
    }

    /// `memory` spells `rm`, where that is no register.
    pub fn spell(&self, memory: String, out: &mut String) {
        let (form, is_vex) = (self.mnemonic.form(), self.encoding != Encoding::Legacy);
        let name = |reg: Reg, may_be_long: bool| match reg.is_float() {
            true if may_be_long && self.encoding == Encoding::Vex256 => format!("%ymm{}", reg.number()),
            _ => crate::syntax::register(reg, Size::Long).to_owned(),
        };
        let is_rm_long = !matches!(form.operands, Operands::Widening | Operands::Store | Operands::Insert);
        let rm = if let Rm::Reg(reg) = self.rm { name(reg, is_rm_long) } else { memory };
        let (reg, source) = (|| name(self.reg, form.operands != Operands::Narrowing), || name(self.source, true));
        let immediate = match form.operands {
            Operands::Blend => name(Reg::float((self.immediate >> 4).into()), true),
            _ => format!("${}", self.immediate),
        };
        let operands = match form.operands {
            Operands::Binary | Operands::Insert | Operands::Blend if is_vex => vec![rm, source(), reg()],
            Operands::Shift(_) if is_vex => vec![rm, source()],
            Operands::Shift(_) => vec![rm],
            Operands::Store => vec![reg(), rm],
            Operands::Bare => Vec::new(),
            _ => vec![rm, reg()],
        };
        // Left to itself, an assembler might swap two registers to reach the short form.
        if is_vex && self.vex_prefix().1 == 3 && self.mnemonic.is_sse2() && matches!(self.rm, Rm::Reg(_)) {
            out.push_str("{vex3} ");
        }
        let operands: Vec<String> = form.has_immediate.then_some(immediate).into_iter().chain(operands).collect();
        out.extend([
            if is_vex { "v" } else { "" },
            form.mnemonic,
            if operands.is_empty() { "" } else { " " },
            &operands.join(", "),
        ]);
    }
}
