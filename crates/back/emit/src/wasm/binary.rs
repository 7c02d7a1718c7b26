//! The binary form of a module: the very bytes that its text assembles to, and then the names of its functions.

use std::sync::LazyLock;

use cerune_base::{FuncId, Map};
use cerune_pir::{Program, Ty};
use rayon::prelude::*;

use super::limits::{MOST_FUNCTION_BYTES, MOST_FUNCTIONS, MOST_PARAMETERS};
use super::scopes::Label;
use super::simd::{self, Immediate, Simd};
use super::{Callee, Local, LocalAccess, Module, Plain, Sink, ValueType, function, import_module, kernel};
use crate::Options;

const BLOCK: u8 = 0x02;
const LOOP: u8 = 0x03;
const BR: u8 = 0x0C;
const BR_IF: u8 = 0x0D;
const BR_TABLE: u8 = 0x0E;
const CALL: u8 = 0x10;
const I32_CONST: u8 = 0x41;

const NO_RESULT: u8 = 0x40;
const FUNCTION_TYPE: u8 = 0x60;
const I32_TYPE: u8 = 0x7F;
const FUNCTION_KIND: u8 = 0;
const MEMORY_KIND: u8 = 2;

/// Runs of consecutive opcodes: the first one, the type, and the names.
const OPCODE_RUNS: &[(u8, ValueType, &str)] = {
    use ValueType::{F32, F64, I32, I64};
    const INTEGER_TESTS: &str = "eqz eq ne lt_s lt_u gt_s gt_u le_s le_u ge_s ge_u";
    const FLOAT_TESTS: &str = "eq ne lt gt le ge";
    const INTEGER: &str = "clz ctz popcnt add sub mul div_s div_u rem_s rem_u and or xor shl shr_s shr_u";
    const FLOAT: &str = "abs neg ceil floor trunc nearest sqrt add sub mul div";
    &[
        (0x28, I32, "load"),
        (0x29, I64, "load"),
        (0x2A, F32, "load"),
        (0x2B, F64, "load"),
        (0x2C, I32, "load8_s load8_u load16_s load16_u"),
        (0x36, I32, "store"),
        (0x37, I64, "store"),
        (0x38, F32, "store"),
        (0x39, F64, "store"),
        (0x3A, I32, "store8 store16"),
        (0x45, I32, INTEGER_TESTS),
        (0x50, I64, INTEGER_TESTS),
        (0x5B, F32, FLOAT_TESTS),
        (0x61, F64, FLOAT_TESTS),
        (0x67, I32, INTEGER),
        (0x79, I64, INTEGER),
        (0x8B, F32, FLOAT),
        (0x99, F64, FLOAT),
        (0xA7, I32, "wrap_i64 trunc_f32_s trunc_f32_u trunc_f64_s trunc_f64_u"),
        (0xAC, I64, "extend_i32_s extend_i32_u trunc_f32_s trunc_f32_u trunc_f64_s trunc_f64_u"),
        (0xB2, F32, "convert_i32_s convert_i32_u convert_i64_s convert_i64_u demote_f64"),
        (0xB7, F64, "convert_i32_s convert_i32_u convert_i64_s convert_i64_u promote_f32"),
        (0xBC, I32, "reinterpret_f32"),
        (0xBD, I64, "reinterpret_f64"),
        (0xBE, F32, "reinterpret_i32"),
        (0xBF, F64, "reinterpret_i64"),
        (0xC0, I32, "extend8_s extend16_s"),
    ]
};

/// By type, then by name.
static OPCODES: LazyLock<[Map<&str, u8>; 4]> = LazyLock::new(|| {
    let mut opcodes: [Map<_, _>; 4] = Default::default();
    OPCODE_RUNS.iter().for_each(|&(first, ty, names)| opcodes[ty as usize].extend(names.split(' ').zip(first..)));
    opcodes
});

#[derive(Clone, Copy)]
enum Section {
    Custom = 0,
    Type = 1,
    Import = 2,
    Function = 3,
    Memory = 5,
    Global = 6,
    Export = 7,
    Code = 10,
    Data = 11,
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Bytes(Vec<u8>);

impl Bytes {
    fn raw(&mut self, bytes: &[u8]) -> &mut Self {
        self.0.extend_from_slice(bytes);
        self
    }

    fn unsigned(&mut self, mut number: usize) -> &mut Self {
        while number >= 0x80 {
            self.0.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.raw(&[number as u8])
    }

    fn signed(&mut self, mut number: i64) -> &mut Self {
        while !(-0x40..0x40).contains(&number) {
            self.0.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.raw(&[number as u8 & 0x7F])
    }

    fn sized(&mut self, bytes: impl AsRef<[u8]>) -> &mut Self {
        self.unsigned(bytes.as_ref().len()).raw(bytes.as_ref())
    }

    fn value_type(&mut self, ty: ValueType) -> &mut Self {
        self.raw(&[I32_TYPE - ty as u8])
    }

    /// The constant expression of an address.
    fn address(&mut self, address: u32) -> &mut Self {
        self.raw(&[I32_CONST]).signed((address as i32).into()).raw(Plain::END.1)
    }

    fn vector<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut write: impl FnMut(&mut Self, T) -> &mut Self,
    ) -> &mut Self {
        let (mut written, mut count) = (Self::default(), 0);
        for item in items {
            write(&mut written, item);
            count += 1;
        }
        self.unsigned(count).raw(&written.0)
    }

    /// A section that is one vector. An empty one is left out.
    fn section<T>(
        &mut self,
        id: Section,
        items: impl IntoIterator<Item = T>,
        write: impl FnMut(&mut Self, T) -> &mut Self,
    ) {
        let mut contents = Self::default();
        if contents.vector(items, write).0 != [0] {
            self.raw(&[id as u8]).sized(contents.0);
        }
    }
}

/// Numbers the distinct function types in order of first use.
#[derive(Default)]
struct Types {
    encodings: Vec<Bytes>,
    indices: Map<Bytes, usize>,
}

impl Types {
    fn index(&mut self, params: impl IntoIterator<Item = Ty>, result: Option<Ty>) -> usize {
        let mut encoding = Bytes(vec![FUNCTION_TYPE]);
        encoding
            .vector(params, |out, ty| out.value_type(ty.into()))
            .vector(result, |out, ty| out.value_type(ty.into()));
        *self.indices.entry(encoding).or_insert_with_key(|encoding| {
            self.encodings.push(encoding.clone());
            self.encodings.len() - 1
        })
    }
}

/// The error says which of the engines' limits the program passes.
pub fn wasm(program: &Program, options: Options) -> Result<Vec<u8>, String> {
    let module = &Module::new(program, options);
    let (functions, entry) = (&program.functions, program.image.entry);
    let mut types = Types::default();
    let import_types: Vec<_> =
        module.imports.iter().map(|import| types.index(import.params.clone(), import.result)).collect();
    let mut function_types: Vec<_> =
        functions.iter().map(|function| types.index(module.parameter_types(function), function.result)).collect();
    function_types.extend(module.kernels.iter().map(|kernel| types.index(kernel.params.clone(), kernel.result)));
    function_types.extend(entry.map(|_| types.index([], None)));

    let encode = |write: &dyn Fn(&mut Code)| {
        let mut code = Code { module, out: Bytes::default() };
        write(&mut code);
        code.plain(Plain::END);
        code.out.0
    };
    let mut bodies: Vec<_> =
        functions.par_iter().map(|each| encode(&|code| function::encode(module, each, code))).collect();
    bodies.extend(module.kernels.iter().map(|each| encode(&|code| kernel::encode(each, code))));
    bodies.extend(entry.map(|entry| {
        encode(&|code| {
            code.declare(&[]);
            module.start(entry, code);
        })
    }));
    check_limits(module, &bodies)?;
    let mut exports = Vec::from_iter(module.exports_memory().then_some(("memory", MEMORY_KIND, 0)));
    let exported = module.context.exports();
    exports
        .extend(exported.map(|(name, function)| (name.as_str(), FUNCTION_KIND, function_index(module, function.id))));
    exports.extend(entry.map(|_| ("_start", FUNCTION_KIND, module.imports.len() + bodies.len() - 1)));

    let (no_maximum, mutable, active) = (&[0], &[1], &[0]);
    let mut out = Bytes(b"\0asm\x01\0\0\0".to_vec());
    out.section(Section::Type, types.encodings, |out, encoding| out.raw(&encoding.0));
    out.section(Section::Import, module.imports.iter().zip(import_types), |out, (import, ty)| {
        out.sized(import_module(import)).sized(import.name.as_str()).raw(&[FUNCTION_KIND]).unsigned(ty)
    });
    out.section(Section::Function, function_types, |out, ty| out.unsigned(ty));
    out.section(Section::Memory, [module.pages], |out, pages| out.raw(no_maximum).unsigned(pages as usize));
    out.section(Section::Global, [module.stack_top], |out, top| out.raw(&[I32_TYPE]).raw(mutable).address(top as u32));
    out.section(Section::Export, exports, |out, (name, kind, index)| out.sized(name).raw(&[kind]).unsigned(index));
    out.section(Section::Code, bodies, |out, body| out.sized(body));
    out.section(Section::Data, module.segments(), |out, (address, bytes)| {
        out.raw(active).address(address).sized(bytes)
    });
    out.raw(&[Section::Custom as u8]).sized(name_section(module).0);
    Ok(out.0)
}

fn check_limits(module: &Module, bodies: &[Vec<u8>]) -> Result<(), String> {
    let refuse = |what: String, most: usize| Err(format!("{what}, and in WebAssembly the limit is {most}"));
    let imported = module.imports.iter().map(|import| (import.name, import.params.len()));
    let exported = module.context.exports().map(|(name, function)| (name, function.params.len()));
    if let Some((name, count)) = imported.chain(exported).find(|&(_, count)| count > MOST_PARAMETERS) {
        return refuse(format!("`{name}` has {count} parameters"), MOST_PARAMETERS);
    }
    if bodies.len() > MOST_FUNCTIONS {
        return refuse(format!("the program has {} functions", bodies.len()), MOST_FUNCTIONS);
    }
    let mut named = module.context.program.image.functions.iter().zip(bodies);
    match named.find(|(_, body)| body.len() > MOST_FUNCTION_BYTES) {
        Some((info, body)) => refuse(format!("`{}` has {} bytes of code", info.name, body.len()), MOST_FUNCTION_BYTES)
            .map_err(|message| message + "; split it into smaller functions"),
        None => Ok(()),
    }
}

/// So that an engine's trap and its profiler name the functions.
fn name_section(module: &Module) -> Bytes {
    const FUNCTION_NAMES: u8 = 1;
    let (mut names, mut section) = (Bytes::default(), Bytes::default());
    names.vector(&module.context.program.image.functions, |out, info| {
        out.unsigned(function_index(module, info.id)).sized(&info.name)
    });
    section.sized("name").raw(&[FUNCTION_NAMES]).sized(names.0);
    section
}

fn function_index(module: &Module, func: FuncId) -> usize {
    module.imports.len() + module.context.program.image.function_position(func)
}

struct Code<'a> {
    module: &'a Module<'a>,
    out: Bytes,
}

impl Code<'_> {
    fn declare(&mut self, locals: &[Local]) {
        let runs = locals.chunk_by(|left, right| left.ty == right.ty);
        self.out.vector(runs, |out, run| out.unsigned(run.len()).value_type(run[0].ty));
    }
}

impl Sink for Code<'_> {
    fn begin(&mut self, _symbol: &str, _result: Option<Ty>, _parameters: &[Local], others: &[Local]) {
        self.declare(others);
    }

    fn comment(&mut self, _text: &str) {}

    fn plain(&mut self, op: Plain) {
        self.out.raw(op.1);
    }

    fn numeric(&mut self, ty: ValueType, name: &str) {
        self.out.raw(&[OPCODES[ty as usize][name]]);
    }

    fn constant(&mut self, ty: ValueType, bits: i64) {
        let out = self.out.raw(&[I32_CONST + ty as u8]);
        match ty {
            ValueType::I32 => out.signed((bits as i32).into()),
            ValueType::I64 => out.signed(bits),
            ValueType::F32 => out.raw(&(bits as u32).to_le_bytes()),
            ValueType::F64 => out.raw(&bits.to_le_bytes()),
            ValueType::V128 => unreachable!("`simd` makes those"),
        };
    }

    fn memory(&mut self, ty: ValueType, name: &str, bytes: u32, offset: u32) {
        self.numeric(ty, name);
        self.out.raw(&[bytes.ilog2() as u8]).unsigned(offset as usize);
    }

    fn simd(&mut self, op: Simd) {
        let out = self.out.raw(&[simd::PREFIX]).unsigned(op.opcode.into());
        match op.immediate {
            Immediate::None => out,
            Immediate::Memory { bytes, offset } => out.raw(&[bytes.ilog2() as u8]).unsigned(offset as usize),
            Immediate::FirstLane { bytes, offset } => {
                out.raw(&[bytes.ilog2() as u8]).unsigned(offset as usize).raw(&[0])
            }
            Immediate::Constant(bytes) | Immediate::Shuffle(bytes) => out.raw(&bytes),
        };
    }

    fn local(&mut self, access: LocalAccess, index: u32) {
        self.out.raw(&[access as u8]).unsigned(index as usize);
    }

    fn call(&mut self, callee: Callee) {
        self.out.raw(&[CALL]).unsigned(match callee {
            Callee::Import(index) => index as usize,
            Callee::Defined(func) => function_index(self.module, func),
            Callee::Kernel(index) => {
                self.module.imports.len() + self.module.context.program.functions.len() + index as usize
            }
        });
    }

    fn open(&mut self, label: Label) {
        self.out.raw(&[if label.is_loop { LOOP } else { BLOCK }, NO_RESULT]);
    }

    fn branch(&mut self, is_conditional: bool, _label: Label, depth: u32) {
        self.out.raw(&[if is_conditional { BR_IF } else { BR }]).unsigned(depth as usize);
    }

    fn branch_table(&mut self, labels: &[(Label, u32)]) {
        self.out.raw(&[BR_TABLE]).unsigned(labels.len() - 1);
        labels.iter().for_each(|&(_, depth)| _ = self.out.unsigned(depth as usize));
    }
}
