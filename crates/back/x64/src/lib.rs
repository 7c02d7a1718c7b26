//! The x86-64 back end of cerune: what [`cerune_codegen`] needs to know of that processor.

mod abi;
mod assembler;
mod check;
mod emitter;
mod fold;
mod lir;
mod peephole;
mod routines;
mod select;
mod syntax;
mod vector;

use cerune_base::Target;
use cerune_codegen::isa::Backend;
use cerune_codegen::routines::Purpose;
use cerune_codegen::stubs::Stubs;
use cerune_codegen::text::Naming;
use cerune_codegen::{Generated, Listing, Options, RegSet, Settings, direct, optimize};
use cerune_link::{Code, Machine};
use cerune_pir::Function;

use assembler::Assembler;
use emitter::Emitter;
use lir::{Inst, Size};

pub struct Compiler {
    settings: Settings,
    assembler: Assembler,
    stubs: Stubs<Inst>,
    direct: direct::Scratch,
    optimize: optimize::Scratch<Inst, fold::Folder>,
}

impl Compiler {
    fn generate(&mut self, function: &Function) -> Generated<Inst> {
        let Self { settings, assembler, stubs, direct, optimize } = self;
        let optimized = settings
            .options
            .optimize
            .then(|| optimize::compile(Emitter::new(function, settings, assembler, stubs), optimize));
        match optimized {
            Some(Ok(compiled)) => compiled,
            _ => direct::compile(Emitter::new(function, settings, assembler, stubs), direct),
        }
    }
}

impl Backend for Compiler {
    type Inst = Inst;

    fn new(target: Target, options: Options) -> Self {
        Self {
            settings: Settings::new(target, options),
            assembler: Assembler::new(options.origins || options.debug),
            stubs: Stubs::default(),
            direct: direct::Scratch::default(),
            optimize: optimize::Scratch::default(),
        }
    }

    fn compile(&mut self, function: &Function) -> Code {
        let (mut code, reference) = self.generate(function);
        // The checker does not know how threads find their state, or change counts.
        if let Some(reference) = reference.filter(|_| !self.settings.options.has_states)
            && let Err(objection) = check::compare(&reference, function, &self.settings, &self.assembler)
        {
            reference.report(function, &self.assembler.written, objection);
        }
        cerune_codegen::complete(&mut code, function, self.settings.options, self.listing());
        code
    }

    fn listing(&self) -> &Listing<Inst> {
        &self.assembler.listing
    }

    fn routine(target: Target, has_threads: bool, purpose: Purpose<'_>) -> Option<(Code, Listing<Inst>)> {
        let mut assembler = Assembler::new(true);
        assembler.has_threads = has_threads;
        assembler.start(0);
        routines::write(&mut assembler, target, purpose);
        Some((assembler.finish(), assembler.draft.listing))
    }

    fn machine() -> Machine {
        Machine::X86_64
    }

    fn spell(inst: &Inst, bytes: &[u8], naming: &impl Naming, out: &mut String) {
        syntax::instruction(inst, bytes, naming, out);
    }

    fn saved_registers(code: &Code) -> Vec<String> {
        RegSet(code.frame.saved.into()).iter().map(|reg| syntax::register(reg, Size::Quad).into()).collect()
    }
}
