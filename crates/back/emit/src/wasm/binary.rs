//! The binary form of a module: the very bytes that its text assembles to, and then the names of its functions.

use std::sync::LazyLock;

use cerune_base::{FuncId, Map};
use cerune_pir::{Program, Ty};
use rayon::prelude::*;
use wasm_encoder::{
    BlockType, CodeSection, ConstExpr, DataSection, Encode, EntityType, ExportKind, ExportSection, FunctionSection,
    GlobalSection, GlobalType, Ieee32, Ieee64, ImportSection, InstructionSink, MemorySection, MemoryType, NameMap,
    NameSection, Section, TypeSection, ValType,
};

use super::limits::{MOST_FUNCTION_BYTES, MOST_FUNCTIONS, MOST_PARAMETERS};
use super::scopes::Label;
use super::simd::{self, Immediate, Simd};
use super::{Callee, Local, LocalAccess, Module, Plain, Sink, ValueType, function, import_module, kernel};
use crate::Options;

/// Instructions come by the names that the text has. Runs of consecutive opcodes: the first one, the type, and the names.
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

impl From<ValueType> for ValType {
    fn from(ty: ValueType) -> Self {
        [Self::I32, Self::I64, Self::F32, Self::F64, Self::V128][ty as usize]
    }
}

/// Numbers the distinct function types in order of first use.
#[derive(Default)]
struct Types {
    section: TypeSection,
    indices: Map<(Vec<ValType>, Option<ValType>), u32>,
}

impl Types {
    fn index(&mut self, params: impl IntoIterator<Item = Ty>, result: Option<Ty>) -> u32 {
        let encoded = |ty| ValType::from(ValueType::from(ty));
        let key = (params.into_iter().map(encoded).collect(), result.map(encoded));
        *self.indices.entry(key).or_insert_with_key(|(params, result)| {
            self.section.ty().function(params.iter().copied(), *result);
            self.section.len() - 1
        })
    }
}

/// The error says which of the engines' limits the program passes.
pub fn wasm(program: &Program, options: Options) -> Result<Vec<u8>, String> {
    let module = &Module::new(program, options);
    let (functions, entry) = (&program.functions, program.image.entry);
    let encode = |write: &dyn Fn(&mut Code)| {
        let mut code = Code { module, out: Vec::new() };
        write(&mut code);
        code.plain(Plain::END);
        code.out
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

    let (mut types, mut imports, mut declared) = (Types::default(), ImportSection::new(), FunctionSection::new());
    for import in &module.imports {
        let ty = types.index(import.params.clone(), import.result);
        imports.import(import_module(import), import.name.as_str(), EntityType::Function(ty));
    }
    for function in functions {
        declared.function(types.index(module.parameter_types(function), function.result));
    }
    for kernel in &module.kernels {
        declared.function(types.index(kernel.params.clone(), kernel.result));
    }
    if entry.is_some() {
        declared.function(types.index([], None));
    }
    let (mut memories, mut globals) = (MemorySection::new(), GlobalSection::new());
    let minimum = module.pages;
    memories.memory(MemoryType { minimum, maximum: None, memory64: false, shared: false, page_size_log2: None });
    let stack_pointer = GlobalType { val_type: ValType::I32, mutable: true, shared: false };
    globals.global(stack_pointer, &ConstExpr::i32_const(module.stack_top as i32));
    let (exports, mut code, mut data) = (exports(module), CodeSection::new(), DataSection::new());
    bodies.iter().for_each(|body| _ = code.raw(body));
    for (address, bytes) in module.segments() {
        data.active(0, &ConstExpr::i32_const(address as i32), bytes.iter().copied());
    }

    let mut out = wasm_encoder::Module::HEADER.to_vec();
    append(&mut out, &types.section, types.section.len());
    append(&mut out, &imports, imports.len());
    append(&mut out, &declared, declared.len());
    memories.append_to(&mut out);
    globals.append_to(&mut out);
    append(&mut out, &exports, exports.len());
    append(&mut out, &code, code.len());
    append(&mut out, &data, data.len());
    names(module).append_to(&mut out);
    Ok(out)
}

/// An assembler leaves out a section with no entries.
fn append(out: &mut Vec<u8>, section: &impl Section, entries: u32) {
    if entries > 0 {
        section.append_to(out);
    }
}

fn exports(module: &Module) -> ExportSection {
    let (mut section, program) = (ExportSection::new(), module.context.program);
    if module.exports_memory() {
        section.export("memory", ExportKind::Memory, 0);
    }
    for (name, function) in module.context.exports() {
        section.export(name.as_str(), ExportKind::Func, function_index(module, function.id));
    }
    if program.image.entry.is_some() {
        section.export("_start", ExportKind::Func, kernel_index(module, module.kernels.len() as u32));
    }
    section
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
fn names(module: &Module) -> NameSection {
    let (mut names, mut section) = (NameMap::new(), NameSection::new());
    for info in &module.context.program.image.functions {
        names.append(function_index(module, info.id), &info.name);
    }
    section.functions(&names);
    section
}

fn function_index(module: &Module, func: FuncId) -> u32 {
    (module.imports.len() + module.context.program.image.function_position(func)) as u32
}

/// `_start` follows the last kernel.
fn kernel_index(module: &Module, position: u32) -> u32 {
    (module.imports.len() + module.context.program.functions.len()) as u32 + position
}

struct Code<'a> {
    module: &'a Module<'a>,
    out: Vec<u8>,
}

impl Code<'_> {
    fn declare(&mut self, locals: &[Local]) {
        self.out =
            wasm_encoder::Function::new_with_locals_types(locals.iter().map(|local| local.ty.into())).into_raw_body();
    }

    fn next(&mut self) -> InstructionSink<'_> {
        InstructionSink::new(&mut self.out)
    }
}

impl Sink for Code<'_> {
    fn begin(&mut self, _symbol: &str, _result: Option<Ty>, _parameters: &[Local], others: &[Local]) {
        self.declare(others);
    }

    fn comment(&mut self, _text: &str) {}

    fn plain(&mut self, op: Plain) {
        self.out.extend(op.1);
    }

    fn numeric(&mut self, ty: ValueType, name: &str) {
        self.out.push(OPCODES[ty as usize][name]);
    }

    fn constant(&mut self, ty: ValueType, bits: i64) {
        match ty {
            ValueType::I32 => self.next().i32_const(bits as i32),
            ValueType::I64 => self.next().i64_const(bits),
            ValueType::F32 => self.next().f32_const(Ieee32::new(bits as u32)),
            ValueType::F64 => self.next().f64_const(Ieee64::new(bits as u64)),
            ValueType::V128 => unreachable!("`simd` makes those"),
        };
    }

    fn memory(&mut self, ty: ValueType, name: &str, bytes: u32, offset: u32) {
        self.numeric(ty, name);
        bytes.ilog2().encode(&mut self.out);
        offset.encode(&mut self.out);
    }

    fn simd(&mut self, op: Simd) {
        self.out.push(simd::PREFIX);
        u32::from(op.opcode).encode(&mut self.out);
        match op.immediate {
            Immediate::None => {}
            Immediate::Memory { bytes, offset } | Immediate::FirstLane { bytes, offset } => {
                bytes.ilog2().encode(&mut self.out);
                offset.encode(&mut self.out);
                self.out.extend(matches!(op.immediate, Immediate::FirstLane { .. }).then_some(0));
            }
            Immediate::Constant(bytes) | Immediate::Shuffle(bytes) => self.out.extend(bytes),
        }
    }

    fn local(&mut self, access: LocalAccess, index: u32) {
        self.out.push(access as u8);
        index.encode(&mut self.out);
    }

    fn call(&mut self, callee: Callee) {
        let index = match callee {
            Callee::Import(index) => index,
            Callee::Defined(func) => function_index(self.module, func),
            Callee::Kernel(index) => kernel_index(self.module, index),
        };
        self.next().call(index);
    }

    fn open(&mut self, label: Label) {
        let mut next = self.next();
        if label.is_loop {
            next.loop_(BlockType::Empty)
        } else {
            next.block(BlockType::Empty)
        };
    }

    fn branch(&mut self, is_conditional: bool, _label: Label, depth: u32) {
        let mut next = self.next();
        if is_conditional {
            next.br_if(depth)
        } else {
            next.br(depth)
        };
    }

    fn branch_table(&mut self, labels: &[(Label, u32)]) {
        let (last, others) = labels.split_last().expect("a table has a default");
        self.next().br_table(others.iter().map(|label| label.1), last.1);
    }
}
