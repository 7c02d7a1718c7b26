//! From checked HIR to x86-64 code.

use cerune_base::Target;
use cerune_link::Code;
use cerune_pir::{Function, Image};
use cerune_x64::{self as x64, Compiler};

use crate::reach::Consumer;
use crate::reuse::Reuse;
use crate::{Compilation, Error, Result, Timer};

/// The target, and how to compile for it.
#[derive(Clone, Copy)]
pub struct Native {
    pub target: Target,
    pub options: x64::Options,
}

struct Encode<'a> {
    native: Native,
    timer: &'a Timer,
    reuse: Option<Reuse<'a, Code>>,
}

impl Consumer for Encode<'_> {
    type Worker = Compiler;
    type Result = Code;

    fn worker(&self) -> Compiler {
        Compiler::new(self.native.target, self.native.options)
    }

    fn consume(&self, compiler: &mut Compiler, function: &Function) -> Code {
        self.timer.part("x86-64", || compiler.compile(function))
    }

    fn reuse(&self) -> Option<&Reuse<'_, Code>> {
        self.reuse.as_ref()
    }
}

impl Compilation {
    pub fn executable(&self, native: Native) -> Result<Vec<u8>> {
        self.link(native, x64::executable)
    }

    /// One object file that defines `main`.
    pub fn object(&self, native: Native) -> Result<Vec<u8>> {
        self.link(native, x64::object)
    }

    fn link(
        &self,
        native: Native,
        link: fn(Target, &Image, &[&Code]) -> Result<Vec<u8>, cerune_link::Error>,
    ) -> Result<Vec<u8>> {
        let reuse = self.options.keeps_code.then(|| Reuse::new(self.unit(), std::mem::take(&mut self.kept_code())));
        let encode = Encode { native, timer: &self.timer, reuse };
        let (reached, image) = self.lower("lower and encode", &encode);
        let code: Vec<_> = reached.iter().map(|reached| &reached.result).collect();
        let linked = self.timer.stage("link", || link(native.target, &image, &code));
        if let Some(reuse) = encode.reuse {
            *self.kept_code() = reuse.finish(reached);
        }
        linked.map_err(|cause| Error(cause.to_string()))
    }
}
