//! The text forms: GNU assembly, and the LIR listing. Both show the very instructions that were encoded.

mod assembly;

use std::fmt::Write;
use std::ops::Range;

use cerune_base::{NodeRef, Span, System, Target};
use cerune_link::{Code, Referent};
use cerune_pir::{DataId, Function, Image, Program, Synthetic};
use rayon::prelude::*;

use crate::isa::{Backend, Instruction, Kind};
use crate::routines::{Routines, routines};
use crate::{Label, Line, Listing, Options};
pub use assembly::assembly;

/// Spells what an instruction refers to.
pub trait Naming {
    fn target(&self) -> Target;
    fn referent(&self, target: Referent, out: &mut String);
    fn label(&self, label: Label, out: &mut String);
    fn node_number(&self, node: NodeRef) -> u32;
}

/// Gives a node's file, as the number that records show, and its span in that file.
pub type Locate<'a> = &'a (dyn Fn(NodeRef) -> (u32, Span) + Sync);

/// One function or routine, for tools that show its instructions beside other stages.
pub struct Piece {
    pub symbol: String,
    pub code: Code,
    pub rows: Vec<Row>,
}

pub struct Row {
    /// An instruction, or a label with its colon.
    pub text: String,
    /// Within [`Code::bytes`]; empty for a label.
    pub bytes: Range<usize>,
    pub origin: Result<NodeRef, Synthetic>,
    /// The user's node that it is blamed on, which differs from its origin in bundled code that was inlined.
    pub site: Option<NodeRef>,
}

/// The names within one file.
struct Symbols<'a> {
    target: Target,
    image: &'a Image,
    functions: Vec<String>,
}

/// One compiled function or routine, while its listing is at hand.
struct View<'a, B: Backend> {
    symbols: &'a Symbols<'a>,
    /// Its number among the file's functions and routines.
    piece: usize,
    symbol: &'a str,
    is_global: bool,
    is_weak: bool,
    function: Option<&'a Function>,
    code: &'a Code,
    listing: &'a Listing<B::Inst>,
}

/// Compiles `program`, and gives what `show` makes of each function and then of each routine.
fn show_all<B: Backend, T: Send>(
    target: Target,
    options: Options,
    program: &Program,
    show: impl Fn(&View<'_, B>) -> T + Sync,
) -> Vec<T> {
    let image = &program.image;
    let functions = image.functions.iter().map(|function| spelt(target, &image.symbol(function.id))).collect();
    let symbols = &Symbols { target, image, functions };
    let new_compiler = || B::new(target, Options { origins: true, ..options });
    let compiled = program.functions.par_iter().enumerate().map_init(new_compiler, |compiler, (piece, function)| {
        let code = compiler.compile(function);
        let (symbol, listing) = (&symbols.functions[piece], compiler.listing());
        let shown = show(&View {
            symbols,
            piece,
            symbol,
            is_global: false,
            is_weak: false,
            function: Some(function),
            code: &code,
            listing,
        });
        (shown, Code { origins: Vec::new(), ..code })
    });
    let (mut shown, outlines): (Vec<T>, Vec<Code>) = compiled.unzip();

    let Routines { routines, listings } = routines::<B>(target, image, &Vec::from_iter(&outlines), false);
    for (routine, listing) in routines.iter().zip(&listings) {
        let (piece, symbol, is_global, is_weak) =
            (shown.len(), &spelt(target, routine.name.as_str()), routine.is_global, routine.is_weak);
        shown.push(show(&View {
            symbols,
            piece,
            symbol,
            is_global,
            is_weak,
            function: None,
            code: &routine.code,
            listing,
        }));
    }
    shown
}

/// An identifier of the language is a name to the assembler too, unless it is not ASCII.
fn spelt(target: Target, name: &str) -> String {
    let prefix = if target.system() == System::Darwin { "_" } else { "" };
    if name.is_ascii() { [prefix, name].concat() } else { format!("\"{prefix}{name}\"") }
}

/// What starts the name of a label in code, which the assembler keeps to itself.
fn label_prefix(target: Target) -> &'static str {
    if target.system() == System::Darwin { "L" } else { ".L" }
}

/// The same for data. In Mach-O a relocation needs a symbol near its target, so there only the linker drops it.
fn data_prefix(target: Target) -> &'static str {
    if target.system() == System::Darwin { "l" } else { ".L" }
}

impl Symbols<'_> {
    fn data(&self, data: DataId, out: &mut String) {
        match data {
            DataId::STATE => out.push_str("cerune_state"),
            DataId::SITE_TABLE => out.push_str("cerune_sites"),
            _ => _ = write!(out, "{}data{}", data_prefix(self.target), self.image.data_position(data)),
        }
    }
}

impl<B: Backend> Naming for View<'_, B> {
    fn target(&self) -> Target {
        self.symbols.target
    }

    fn referent(&self, target: Referent, out: &mut String) {
        let symbols = self.symbols;
        match target {
            Referent::Function(func) => out.push_str(&symbols.functions[symbols.image.function_position(func)]),
            Referent::Data(data) => symbols.data(data, out),
            Referent::Named(name) => out.push_str(&spelt(symbols.target, name.as_str())),
            Referent::Constants => _ = write!(out, "{}constants{}", data_prefix(symbols.target), self.piece),
            Referent::FirstNode(func) => _ = write!(out, "{}", symbols.image.numbering.first_node(func)),
        }
    }

    fn label(&self, label: Label, out: &mut String) {
        _ = write!(out, "{}{}_{}", label_prefix(self.symbols.target), self.piece, label.0);
    }

    fn node_number(&self, node: NodeRef) -> u32 {
        self.symbols.image.numbering.number(node)
    }
}

impl<B: Backend> View<'_, B> {
    fn lines(&self) -> impl Iterator<Item = (&Line<B::Inst>, Range<usize>)> {
        let lines = &self.listing.lines;
        let ends = lines.iter().skip(1).map(|next| next.offset as usize).chain([self.code.bytes.len()]);
        lines.iter().zip(ends).map(|(line, end)| (line, line.offset as usize..end))
    }

    fn instruction(&self, line: &Line<B::Inst>, bytes: Range<usize>, out: &mut String) {
        B::spell(&line.inst, &self.code.bytes[bytes], self, out);
    }

    fn origin(&self, line: &Line<B::Inst>) -> Result<NodeRef, Synthetic> {
        self.function.map_or(Err(Synthetic::Entry), |function| function.node(line.origin))
    }
}

/// Every function of `program` in the order of [`Image::functions`], and then the back end's own routines.
pub fn pieces<B: Backend>(target: Target, options: Options, program: &Program) -> Vec<Piece> {
    show_all::<B, _>(target, options, program, piece)
}

/// What [`assembly`] and [`pieces`] give, for the cost of compiling once.
pub fn assembly_in_pieces<B: Backend>(
    target: Target,
    options: Options,
    program: &Program,
    locate: Locate<'_>,
) -> (String, Vec<Piece>) {
    assembly::assembly_with::<B, _>(target, options, program, Some(locate), piece)
}

fn piece<B: Backend>(view: &View<'_, B>) -> Piece {
    let rows = view.lines().map(|(line, bytes)| {
        let mut text = String::new();
        view.instruction(line, bytes.clone(), &mut text);
        let site = view.function.and_then(|function| function.site(line.origin));
        Row { text, bytes, origin: view.origin(line), site }
    });
    Piece { symbol: view.symbol.into(), code: view.code.clone(), rows: rows.collect() }
}

/// The text of `emit-lir`.
pub fn lir<B: Backend>(target: Target, options: Options, program: &Program, locate: Locate<'_>) -> String {
    const ORIGIN_COLUMN: usize = 56;
    let mut parts = show_all::<B, _>(target, options, program, |view| {
        let frame = &view.code.frame;
        let saved = B::saved_registers(view.code);
        let mut out = format!("\nfunction {} frame-bytes={} saves=[{}]\n", view.symbol, frame.size, saved.join(", "));
        let (mut index, mut shown_origin, mut origin_text) = (0, None, String::new());
        for (line, bytes) in view.lines() {
            let start = out.len();
            if line.inst.kind() == Kind::Label {
                view.instruction(line, bytes, &mut out);
                out.push('\n');
                continue;
            }
            _ = write!(out, "  i{index}: ");
            index += 1;
            view.instruction(line, bytes, &mut out);
            out.extend(std::iter::repeat_n(' ', ORIGIN_COLUMN.saturating_sub(out.len() - start)));
            if shown_origin.replace(line.origin) != Some(line.origin) {
                origin_text = match view.origin(line) {
                    Ok(node) => {
                        let (file, Span { start, end }) = locate(node);
                        format!(" ; hir=#{} source={file} bytes={start}..{end}\n", view.node_number(node))
                    }
                    Err(why) => format!(" ; synthetic={why}\n"),
                };
            }
            out.push_str(&origin_text);
        }
        out
    });
    let allocator = if options.optimize { "optimizing" } else { "direct" };
    parts.insert(0, format!("cerune-lir-observation-v1\ntarget={target} allocator={allocator}\n"));
    parts.concat()
}
