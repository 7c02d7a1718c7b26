//! A whole program as one file for GNU `as`, or on macOS for Apple's. Assembling it gives the bytes of the object file.

use std::fmt::Write;

use cerune_base::{System, Target};
use cerune_link::unwind::dwarf::Rule;
use cerune_link::unwind::windows::{Unwind, UnwindRow};
use cerune_link::{Referent, Section, origin_symbol};
use cerune_pir::{Data, Program};

use super::{Locate, Naming, Symbols, View, show_all};
use crate::Options;
use crate::isa::{Backend, Instruction, Kind};

const BYTES_PER_LINE: usize = 64;

/// With `locate`, each change of origin gets a comment, and in the user's code a symbol.
pub fn assembly<B: Backend>(target: Target, options: Options, program: &Program, locate: Option<Locate<'_>>) -> String {
    assembly_with::<B, _>(target, options, program, locate, |_| ()).0
}

/// Also gives what `show` makes of each function and routine.
pub(super) fn assembly_with<B: Backend, T: Send>(
    target: Target,
    options: Options,
    program: &Program,
    locate: Option<Locate<'_>>,
    show: impl Fn(&View<'_, B>) -> T + Sync,
) -> (String, Vec<T>) {
    let all = show_all::<B, _>(target, options, program, |view| (code(view, locate), constants(view), show(view)));
    let (code, constants, shown): (Vec<_>, Vec<_>, _) = all.into_iter().collect();
    let read_only = match target.system() {
        System::Windows => ".rdata,\"dr\"",
        System::Darwin => "__TEXT,__const",
        _ => ".rodata",
    };
    let mut parts = vec![format!("# Cerune for {target}\n\n\t.text\n")];
    parts.extend(code);
    parts.push(format!("\n\t.section {read_only}\n\t.p2align 3\n"));
    parts.extend(constants);

    let symbols = Symbols { target, image: &program.image, functions: Vec::new() };
    for (section, directive) in [(Section::Data, "\n\t.data\n"), (Section::Zeros, "\n\t.bss\n")] {
        let mut out = String::from(directive);
        let within = program.image.data.iter().filter(|data| Section::of(data) == section);
        within.for_each(|data| datum(&symbols, data, &mut out));
        parts.push(out);
    }
    if is_elf(target.system()) {
        parts.push("\n\t.section .note.GNU-stack,\"\",@progbits\n".into());
    }
    (parts.concat(), shown)
}

fn is_elf(system: System) -> bool {
    matches!(system, System::Linux | System::Freestanding)
}

fn code<B: Backend>(view: &View<'_, B>, locate: Option<Locate<'_>>) -> String {
    let (symbol, system) = (view.symbol, view.symbols.target.system());
    let mut out = String::with_capacity(32 * view.listing.lines.len());
    out.push('\n');
    if view.code.alignment_log > 0 {
        // LLVM takes a padding byte of 0 to mean `nop`, but not a word of them.
        let (padding, log) = (B::machine().padding, view.code.alignment_log);
        _ = writeln!(out, "\t.p2align{} {log}, {padding:#x}", if padding == 0 { "l" } else { "" });
    }
    _ = match (view.is_global, view.is_weak) {
        (false, _) => Ok(()),
        (true, false) => writeln!(out, "\t.globl {symbol}"),
        (true, true) if system == System::Darwin => writeln!(out, "\t.globl {symbol}\n\t.weak_definition {symbol}"),
        (true, true) => writeln!(out, "\t.weak {symbol}"),
    };
    _ = match system {
        System::Windows => {
            writeln!(out, "\t.def {symbol}; .scl {}; .type 32; .endef\n{symbol}:", if view.is_global { 2 } else { 3 })
        }
        System::Darwin => writeln!(out, "{symbol}:\n\t.cfi_startproc"),
        _ => writeln!(out, "\t.type {symbol}, @function\n{symbol}:\n\t.cfi_startproc"),
    };

    let mut origins = view.code.origins.iter().enumerate().peekable();
    let rules = if system != System::Windows { (B::machine().frames.of)(&view.code.frame) } else { Vec::new() };
    let mut rules = rules.into_iter().peekable();
    for (line, bytes) in view.lines() {
        while let Some((_, rule)) = rules.next_if(|&(offset, _)| offset <= line.offset) {
            frame_directive(&rule, &mut out);
        }
        if line.inst.kind() != Kind::Label {
            if let Some((locate, function)) = locate.zip(view.function)
                && let Some((index, change)) = origins.next_if(|(_, change)| change.offset <= line.offset)
            {
                for comment in function.origin_comments(line.origin, &view.symbols.image.numbering, locate, "") {
                    _ = writeln!(out, "# {comment}");
                }
                if let Some(site) = change.site {
                    // Apple's assembler takes any other name for the start of a function.
                    let prefix = if system == System::Darwin { "L" } else { "" };
                    _ = writeln!(out, "{prefix}{}:", origin_symbol(view.node_number(site), view.piece, index));
                }
            }
            out.push('\t');
        }
        view.instruction(line, bytes, &mut out);
        out.push('\n');
    }
    match system {
        System::Windows => windows_unwind_data(view, &mut out),
        System::Darwin => out.push_str("\t.cfi_endproc\n"),
        _ => _ = writeln!(out, "\t.cfi_endproc\n\t.size {symbol}, .-{symbol}"),
    }
    out
}

fn frame_directive(rule: &Rule, out: &mut String) {
    _ = match rule {
        Rule::Cfa(register, offset) => writeln!(out, "\t.cfi_def_cfa {}, {offset}", register.0),
        Rule::CfaRegister(register) => writeln!(out, "\t.cfi_def_cfa_register {}", register.0),
        Rule::CfaOffset(offset) => writeln!(out, "\t.cfi_def_cfa_offset {offset}"),
        Rule::Offset(register, offset) => writeln!(out, "\t.cfi_offset {}, {offset}", register.0),
        Rule::Restore(register) => writeln!(out, "\t.cfi_restore {}", register.0),
        Rule::RememberState => writeln!(out, "\t.cfi_remember_state"),
        Rule::RestoreState => writeln!(out, "\t.cfi_restore_state"),
        _ => unreachable!("our frames need no other rule"),
    };
}

fn windows_unwind_data<B: Backend>(view: &View<'_, B>, out: &mut String) {
    let (mut unwind, symbol) = (Unwind::default(), view.symbol);
    unwind.add(view.piece, view.code);
    let Some(UnwindRow { start, end, .. }) = unwind.functions.first() else { return };
    let bytes = unwind.descriptions.iter().map(u8::to_string).collect::<Vec<_>>().join(", ");
    _ = writeln!(out, "\t.section .xdata,\"dr\"\n\t.p2align 2\n.Lunwind_{symbol}:\n\t.byte {bytes}");
    _ = writeln!(out, "\t.section .pdata,\"dr\"\n\t.p2align 2");
    _ = writeln!(out, "\t.rva {symbol} + {start}, {symbol} + {end}, .Lunwind_{symbol}\n\t.text");
}

fn constants<B: Backend>(view: &View<'_, B>) -> String {
    let (pool, mut out) = (&view.listing.pool, String::new());
    if !pool.words.is_empty() {
        view.referent(Referent::Constants, &mut out);
        out.push_str(":\n");
    }
    let (mut word, mut tables) = (0, pool.tables.iter().peekable());
    while word < pool.words.len() {
        let Some(table) = tables.next_if(|table| table.first_word == word) else {
            _ = writeln!(out, "\t.quad {:#x}", pool.words[word]);
            word += 1;
            continue;
        };
        for &label in &pool.targets[table.targets.clone()] {
            out.push_str("\t.long ");
            view.label(label, &mut out);
            _ = writeln!(out, " - {}", view.symbol);
        }
        out.push_str("\t.p2align 3, 0xff\n");
        word += table.targets.len().div_ceil(2);
    }
    out
}

fn datum(symbols: &Symbols<'_>, data: &Data, out: &mut String) {
    out.push_str("\t.p2align 3\n");
    symbols.data(data.id, out);
    out.push_str(":\n");
    let mut offset = 0;
    for &(field, target) in &data.pointers {
        plain_bytes(data, offset, field as usize, out);
        out.push_str("\t.quad ");
        symbols.data(target, out);
        out.push('\n');
        offset = field as usize + 8;
    }
    plain_bytes(data, offset, data.size as usize, out);
}

fn plain_bytes(data: &Data, start: usize, end: usize, out: &mut String) {
    let given = data.bytes.get(start..end.min(data.bytes.len())).unwrap_or_default();
    for line in given.chunks(BYTES_PER_LINE) {
        out.push_str("\t.ascii \"");
        for &byte in line {
            match byte {
                // On macOS `cc` preprocesses the file, and `??` would start a trigraph.
                b' '..=b'~' if byte != b'"' && byte != b'\\' && (byte != b'?' || !out.ends_with('?')) => {
                    out.push(byte.into())
                }
                _ => out.extend([b'\\', b'0' + (byte >> 6), b'0' + (byte >> 3 & 7), b'0' + (byte & 7)].map(char::from)),
            }
        }
        out.push_str("\"\n");
    }
    if end > start + given.len() {
        _ = writeln!(out, "\t.zero {}", end - start - given.len());
    }
}
