//! WebAssembly for WASI preview 1, as text and as a binary module.
//!
//! One walk over each function feeds either form. Memory holds the stack of slots, which grows down toward address 0,
//! then the static data, then the heap, which the runtime grows.
//! Invariant: a pointer is an `i32`, and so is an integer of up to 32 bits, extended by its sign.

mod binary;
mod depth;
mod function;
mod kernel;
mod lifetimes;
mod limits;
mod scopes;
mod simd;
mod storage;
mod text;

use cerune_base::{FuncId, Map, named_enum};
use cerune_pir::{DataId, Extern, Function, Program, Ty};

pub use self::binary::wasm;
use self::scopes::Label;
pub use self::text::wat;
use crate::Options;
use crate::context::{Context, parameters};
use crate::stack::{Guard, slot_bytes};

const PAGE: u64 = 1 << 16;
/// Addresses of slots stay positive as `i32`s, so that an overflow shows as a low one.
const LARGEST_STACK: u64 = 1 << 30;
/// The bottom of the stack, kept for the stop itself.
const STACK_RESERVE: u64 = PAGE;

/// The `extern fn` that stands for `memory.grow`.
const MEMORY_GROW: &str = "cerune_memory_grow";
/// A library's stop leaves the arguments of this at address 0, eight bytes each, for its loader; and then it traps.
const STOP_HOOK: &str = "cerune_on_stop";
const TRAP: &str = "cerune_trap";
/// What the names of WASI's functions start with. Any other `extern fn` is imported from `env`.
const WASI_PREFIXES: [&str; 9] = ["args_", "clock_", "environ_", "fd_", "path_", "poll_", "proc_", "random_", "sched_"];

named_enum! {
    pub enum ValueType {
        I32 = "i32",
        I64 = "i64",
        F32 = "f32",
        F64 = "f64",
        V128 = "v128",
    }
}

impl From<Ty> for ValueType {
    fn from(ty: Ty) -> Self {
        match ty {
            Ty::I64 | Ty::U64 => Self::I64,
            Ty::F32 => Self::F32,
            Ty::F64 => Self::F64,
            _ => Self::I32,
        }
    }
}

/// An instruction that has no type and no immediate that varies: its text and its bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Plain(&'static str, &'static [u8]);

impl Plain {
    const UNREACHABLE: Self = Self("unreachable", &[0x00]);
    const IF: Self = Self("if", &[0x04, 0x40]);
    const END: Self = Self("end", &[0x0B]);
    const RETURN: Self = Self("return", &[0x0F]);
    const DROP: Self = Self("drop", &[0x1A]);
    const SELECT: Self = Self("select", &[0x1B]);
    const GET_STACK: Self = Self("global.get $stack", &[0x23, 0]);
    const SET_STACK: Self = Self("global.set $stack", &[0x24, 0]);
    const MEMORY_GROW: Self = Self("memory.grow", &[0x40, 0]);
    const MEMORY_COPY: Self = Self("memory.copy", &[0xFC, 10, 0, 0]);
    const MEMORY_FILL: Self = Self("memory.fill", &[0xFC, 11, 0]);
}

/// With their opcodes.
#[derive(Clone, Copy)]
enum LocalAccess {
    Get = 0x20,
    Set = 0x21,
    Tee = 0x22,
}

#[derive(Clone, Copy)]
enum Callee {
    /// By its position among the imports.
    Import(u32),
    Defined(FuncId),
    /// By its position among the kernels.
    Kernel(u32),
}

#[derive(Clone, Copy)]
pub struct Local {
    ty: ValueType,
    /// Shown with the local's index after it.
    name: &'static str,
}

/// Takes the code of one function, in either form.
trait Sink {
    fn begin(&mut self, symbol: &str, result: Option<Ty>, parameters: &[Local], others: &[Local]);
    fn comment(&mut self, text: &str);
    fn plain(&mut self, op: Plain);
    /// `TYPE.NAME`.
    fn numeric(&mut self, ty: ValueType, name: &str);
    fn constant(&mut self, ty: ValueType, bits: i64);
    /// `TYPE.NAME`, a load or store of `bytes` bytes.
    fn memory(&mut self, ty: ValueType, name: &str, bytes: u32, offset: u32);
    fn simd(&mut self, op: simd::Simd);
    fn local(&mut self, access: LocalAccess, index: u32);
    fn call(&mut self, callee: Callee);
    fn open(&mut self, label: Label);
    /// `depth` counts the scopes that lie within the label's.
    fn branch(&mut self, is_conditional: bool, label: Label, depth: u32);
    fn branch_table(&mut self, labels: &[(Label, u32)]);
}

/// All of a module but its code.
struct Module<'a> {
    context: Context<'a>,
    imports: Vec<&'a Extern>,
    /// They come right after the program's own functions.
    kernels: Vec<&'a Extern>,
    callees: Map<&'a Extern, Callee>,
    stack_top: u64,
    /// By position in the image.
    addresses: Vec<u32>,
    /// Where arguments go that a call has no room for, if any call has such.
    argument_area: Option<u32>,
    /// By position in the image.
    depth_takers: Vec<bool>,
    pages: u64,
}

impl<'a> Module<'a> {
    fn new(program: &'a Program, options: Options<'a>) -> Self {
        let context = Context::new(program, options);
        let (kernels, mut imports): (Vec<_>, Vec<_>) =
            context.externs().into_iter().partition(|callee| callee.kernel.is_some());
        imports.retain(|import| ![MEMORY_GROW, STOP_HOOK, TRAP].contains(&import.name.as_str()));
        let mut callees: Map<_, _> = imports.iter().copied().zip((0..).map(Callee::Import)).collect();
        callees.extend(kernels.iter().copied().zip((0..).map(Callee::Kernel)));
        let stack_size = options.stack_size.unwrap_or_else(|| default_stack_size(&context)).min(LARGEST_STACK);
        let stack_top = STACK_RESERVE + stack_size.next_multiple_of(16);
        let (mut end, mut addresses) = (stack_top, Vec::new());
        for data in &program.image.data {
            addresses.push(end as u32);
            end += u64::from(data.size).next_multiple_of(8);
        }
        let argument_bytes = limits::argument_bytes(program);
        let argument_area = (argument_bytes > 0).then_some(end as u32);
        end += argument_bytes;
        let depth_takers = depth::takers(&context);
        Self {
            depth_takers,
            context,
            imports,
            kernels,
            callees,
            stack_top,
            addresses,
            argument_area,
            pages: end.div_ceil(PAGE),
        }
    }

    /// An import may be given an address.
    fn exports_memory(&self) -> bool {
        !self.context.options.hides_memory || !self.imports.is_empty()
    }

    /// What the text form calls an import.
    fn import_label(&self, import: &Extern) -> String {
        match self.context.form_number(import) {
            0 => format!("$import.{}", import.name),
            form => format!("$import.{}.{form}", import.name),
        }
    }

    fn address(&self, data: DataId) -> u32 {
        self.addresses[self.context.program.image.data_position(data)]
    }

    /// What memory starts with, by address. Long runs of zeros are left out.
    fn segments(&self) -> Vec<(u32, Vec<u8>)> {
        const LONGEST_GAP: usize = 256;
        let mut segments: Vec<(u32, Vec<u8>)> = Vec::new();
        for (data, &address) in self.context.program.image.data.iter().zip(&self.addresses) {
            let mut bytes = data.bytes.clone();
            for &(offset, target) in &data.pointers {
                let range = offset as usize..offset as usize + 4;
                bytes.resize(bytes.len().max(range.end), 0);
                bytes[range].copy_from_slice(&self.address(target).to_le_bytes());
            }
            let longest_gap = if segments.len() < limits::MOST_DATA_SEGMENTS { LONGEST_GAP } else { u32::MAX as usize };
            match segments.last_mut() {
                _ if bytes.is_empty() => {}
                Some((start, earlier))
                    if (address.wrapping_sub(*start) as usize).saturating_sub(earlier.len()) <= longest_gap =>
                {
                    earlier.resize(address.wrapping_sub(*start) as usize, 0);
                    earlier.append(&mut bytes);
                }
                _ => segments.push((address, bytes)),
            }
        }
        segments
    }

    fn takes_depth(&self, func: FuncId) -> bool {
        self.depth_takers[self.context.program.image.function_position(func)]
    }

    /// The types of a function's parameters in the module.
    fn parameter_types(&self, function: &Function) -> impl Iterator<Item = Ty> {
        let own = parameters(function).take(limits::MOST_PARAMETERS).map(|(_, ty)| ty);
        own.chain(self.takes_depth(function.id).then_some(Ty::I32))
    }

    /// The body of `_start`. The runtime asks WASI for the arguments itself.
    fn start(&self, entry: FuncId, sink: &mut impl Sink) {
        self.parameter_types(self.context.program.function(entry)).for_each(|ty| sink.constant(ty.into(), 0));
        sink.call(Callee::Defined(entry));
    }
}

/// Room for every frame once, and for recursion about as deep as an engine's own stack allows.
fn default_stack_size(context: &Context) -> u64 {
    const ENGINE_DEPTH: u64 = 20_000;
    const MOST_FOR_RECURSION: u64 = 16 << 20;
    let functions = &context.program.functions;
    let guarded = functions.iter().filter(|function| context.guard(function.id) != Guard::None);
    let frame_bytes = |function| slot_bytes(function) + storage::most_spilled_bytes(function);
    let recursion = guarded.map(frame_bytes).sum::<u64>().saturating_mul(ENGINE_DEPTH).min(MOST_FOR_RECURSION);
    functions.iter().map(frame_bytes).sum::<u64>() + recursion
}

fn import_module(import: &Extern) -> &'static str {
    let is_wasi = WASI_PREFIXES.iter().any(|prefix| import.name.as_str().starts_with(prefix));
    if is_wasi { "wasi_snapshot_preview1" } else { "env" }
}
