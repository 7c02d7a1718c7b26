//! What every emitter needs to know about the whole program while it prints one function.

use std::fmt::{self, Display};

use cerune_base::{FuncId, Map, StopCode, Symbol};
use cerune_pir::abi::{buffer, state};
use cerune_pir::{DataId, Extern, Function, Inst, Origin, Program, Ty, Var};
use rayon::prelude::*;

use crate::Options;
use crate::stack::{self, Guard};

/// In place of a site: the stop is blamed on the one that the runtime's state already holds.
pub const NO_SITE: i32 = -1;

/// The function through which `rt:os` reaches Linux: a call's number, and up to six arguments.
pub const SYSCALL: &str = "cerune_syscall";
pub const SYSCALL_OPERANDS: usize = 7;

/// QBE takes no longer name, and nobody reads one.
const LONGEST_SYMBOL: usize = 64;
const LONGEST_VARIABLE: usize = 40;

pub struct Context<'a> {
    pub program: &'a Program,
    pub options: Options<'a>,
    symbols: Vec<String>,
    guards: Vec<Guard>,
    externs: Vec<&'a Extern>,
    form_numbers: Map<&'a Extern, u32>,
}

impl<'a> Context<'a> {
    pub fn new(program: &'a Program, options: Options<'a>) -> Self {
        let symbol = |function: &Function| {
            let mut symbol = program.image.symbol(function.id);
            if symbol.len() > LONGEST_SYMBOL {
                // What makes it unique is the number at its end.
                let number = symbol.rfind('_').unwrap_or(symbol.len());
                symbol.drain(LONGEST_SYMBOL - (symbol.len() - number)..number);
            }
            symbol
        };
        let (mut externs, mut form_numbers, mut form_counts) = (Vec::new(), Map::default(), Map::default());
        for callee in program.functions.iter().flat_map(|function| &function.externs) {
            form_numbers.entry(callee).or_insert_with(|| {
                externs.push(callee);
                let count = form_counts.entry(callee.name).or_insert(0);
                *count += 1;
                *count - 1
            });
        }
        Self {
            program,
            options,
            symbols: program.functions.iter().map(symbol).collect(),
            guards: stack::guards(program),
            externs,
            form_numbers,
        }
    }

    pub fn symbol(&self, func: FuncId) -> &str {
        &self.symbols[self.program.image.function_position(func)]
    }

    pub fn data_symbol(&self, data: DataId) -> impl Display + use<> {
        let position = self.program.image.data_position(data);
        fmt::from_fn(move |f| match data {
            DataId::STATE => f.write_str("cerune_state"),
            DataId::SITE_TABLE => f.write_str("cerune_sites"),
            _ => write!(f, "cerune_data_{position}"),
        })
    }

    /// The number of the node that a stop at `origin` is blamed on, or [`NO_SITE`].
    pub fn site(&self, function: &Function, origin: Origin) -> i32 {
        function.site(origin).map_or(NO_SITE, |node| self.program.image.numbering.number(node) as i32)
    }

    /// The site that an instruction must store in the runtime's state before it calls, if any.
    pub fn blame(&self, function: &Function, index: usize) -> Option<i32> {
        let blames = matches!(function.insts[index], Inst::Call { blames: true, .. });
        blames.then(|| self.site(function, function.origins[index])).filter(|&site| site != NO_SITE)
    }

    pub fn guard(&self, func: FuncId) -> Guard {
        self.guards[self.program.image.function_position(func)]
    }

    /// The site of a function's stack check.
    pub fn stack_site(&self, func: FuncId) -> i32 {
        let function = self.program.function(func);
        function.stack_check.map_or(NO_SITE, |origin| self.site(function, origin))
    }

    /// The functions from outside, in order of first mention. A name comes once for each form in which it is called.
    pub fn externs(&self) -> Vec<&'a Extern> {
        self.externs.clone()
    }

    /// How many other forms of its name come before `callee`.
    pub fn form_number(&self, callee: &Extern) -> u32 {
        self.form_numbers[callee]
    }

    /// The `export fn`s, with their C names.
    pub fn exports(&self) -> impl Iterator<Item = (Symbol, &'a Function)> + use<'a> {
        let infos = self.program.image.functions.iter().zip(&self.program.functions);
        infos.filter_map(|(info, function)| Some((info.export?, function)))
    }

    pub fn insts(&self) -> impl Iterator<Item = (&'a Function, &'a Inst)> + use<'a> {
        self.program.functions.iter().flat_map(|function| function.insts.iter().map(move |inst| (function, inst)))
    }

    /// Appends support code, in which `$NAME` stands for a fact about the runtime or this program.
    pub fn fill_in(&self, text: &mut String, template: &str) {
        let image = &self.program.image;
        let facts = [
            ("$ARGUMENT_ROOM", stack::ARGUMENT_ROOM.to_string()),
            ("$BLAMED", state::BLAMED.to_string()),
            ("$ENTRY", image.entry.map_or("", |entry| self.symbol(entry)).to_owned()),
            ("$HAS_EXPORTS", u8::from(self.exports().next().is_some()).to_string()),
            ("$INTEGER_OVERFLOW", (StopCode::IntegerOverflow as u8).to_string()),
            ("$IS_SHARING", state::IS_SHARING.to_string()),
            ("$RESERVE", stack::RESERVE.to_string()),
            ("$STACK_LIMIT", state::STACK_LIMIT.to_string()),
            ("$STACK_OVERFLOW", (StopCode::StackOverflow as u8).to_string()),
            ("$STACK_SIZE", self.options.stack_size.unwrap_or(stack::DEFAULT_SIZE).to_string()),
            ("$STOP", self.symbol(image.stop).to_owned()),
        ];
        *text += &facts.iter().fold(template.to_owned(), |filled, (name, value)| filled.replace(name, value));
    }

    /// Whether the runtime may start threads.
    pub fn has_threads(&self) -> bool {
        self.externs.iter().any(|callee| callee.name.as_str() == "cerune_os_start_thread")
    }

    /// Prints all functions in parallel, and appends them in order.
    pub fn print_functions(&self, text: &mut String, print: impl Fn(&Function, &mut String) + Sync) {
        const BATCH: usize = 16;
        const BATCHES_PER_THREAD: usize = 16;
        const MOST_GROWTH: usize = 16;
        let size = |functions: &[Function]| functions.iter().map(|function| function.insts.len()).sum::<usize>();
        let (functions, start) = (&self.program.functions, text.len());
        // The text is large and fresh memory is slow, so each wave of batches reuses the buffers of the last.
        let mut buffers = vec![String::new(); BATCHES_PER_THREAD * rayon::current_num_threads()];
        let (mut printed, all) = (0, size(functions));
        for wave in functions.chunks(BATCH * buffers.len()) {
            buffers.par_iter_mut().zip(wave.par_chunks(BATCH)).with_max_len(1).for_each(|(buffer, batch)| {
                batch.iter().for_each(|function| print(function, buffer));
            });
            printed += size(wave);
            let length = text.len() + buffers.iter().map(String::len).sum::<usize>();
            if length > text.capacity() {
                let expected = (length - start).div_ceil(printed.max(1)) * all;
                text.reserve((expected + expected / 4).min(MOST_GROWTH * length));
            }
            for buffer in &mut buffers {
                text.push_str(buffer);
                buffer.clear();
            }
        }
    }

    /// The comments for instruction `index`, if any are wanted and its origin is not `last`, which it becomes.
    pub fn origin_comments(&self, function: &Function, index: usize, last: &mut Option<Origin>) -> Vec<String> {
        let origin = function.origins[index];
        match self.options.origins {
            Some(locate) if last.replace(origin) != Some(origin) => {
                function.origin_comments(origin, &self.program.image.numbering, locate, "cerune-origin: ")
            }
            _ => Vec::new(),
        }
    }
}

/// The source's name for a variable or slot, or `unnamed`. It needs a number to be unique.
pub fn stem(name: Option<Symbol>, unnamed: &'static str) -> &'static str {
    name.map_or(unnamed, |name| {
        let name = name.as_str();
        name.get(..LONGEST_VARIABLE).unwrap_or(name)
    })
}

pub fn parameters(function: &Function) -> impl Iterator<Item = (Var, Ty)> + Clone {
    function.vars.rows.iter().zip(0..function.params.len() as u32).map(|(var, number)| (Var(number), var.ty))
}

/// Whether a call of `callee` would go wrong on x86-64, if C defined it with a `...` that its declaration lacks. There,
/// a call that treats it as variadic is right either way.
pub fn might_be_variadic(callee: &Extern) -> bool {
    callee.params.iter().skip(1).any(|ty| ty.is_float())
}

/// The items with `, ` between them.
pub fn commas<T: Display>(items: impl Iterator<Item = T> + Clone) -> impl Display {
    fmt::from_fn(move |f| {
        items.clone().enumerate().try_for_each(|(at, item)| if at == 0 { item.fmt(f) } else { write!(f, ", {item}") })
    })
}

// The support code finds the count at the start of a buffer.
const _: () = assert!(buffer::COUNT == 0);

/// The spelling for a signed, an unsigned or a floating type. A pointer is unsigned.
pub fn by_kind(ty: Ty, [signed, unsigned, float]: [&'static str; 3]) -> &'static str {
    match ty {
        _ if ty.is_signed() => signed,
        _ if ty.is_float() => float,
        _ => unsigned,
    }
}
