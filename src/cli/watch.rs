//! `--watch`: runs a command's round again at each save.

use std::fs::File;
use std::path::Path;
use std::time::Instant;

use cerune::{Compilation, Options, Watcher, report};
use cerune_base::Platform;

use super::{Done, Failure, Invocation, flags, write_error};

impl Invocation<'_> {
    /// As [`Self::compile`], and with `--watch` again at each save. `product` is what `then` makes.
    pub fn compile_or_watch(
        &self,
        platform: Option<Platform>,
        product: &Path,
        then: impl Fn(&Compilation) -> Done,
    ) -> Done {
        match self.has(flags::WATCH) {
            true => self.watch(self.options(platform), product, then),
            false => self.compile(platform, then),
        }
    }

    /// Hands each version of the program that has no errors to `then`. It ends only by failing to watch.
    pub fn watch(&self, options: Options, product: &Path, then: impl Fn(&Compilation) -> Done) -> Done {
        let mut compilation = Compilation::new(Options { keeps_code: true, ..options });
        let mut watcher = Watcher::new()?;
        loop {
            let start = Instant::now();
            // While the old product is open, replacing it need not wait for the system to free it.
            let replaced = (cfg!(unix) && product.is_file()).then(|| File::open(product));
            let is_built = match self.round(&mut compilation, &then) {
                Ok(()) => true,
                // A program whose tests fail has still been built.
                Err(Failure::Exit(_)) => compilation.diagnostics().is_empty(),
                Err(Failure::Error(error)) => {
                    write_error(&report::message(&error.0, self.format()));
                    false
                }
            };
            let milliseconds = start.elapsed().as_secs_f64() * 1e3;
            watcher.follow(&mut compilation)?;
            let summary = if is_built {
                let (redone, all) = compilation.redone();
                format!("built {} in {milliseconds:.1} ms ({redone} of {all} functions)", product.display())
            } else {
                "build failed".to_owned()
            };
            write_error(&report::message(&summary, self.format()));
            drop(replaced);
            watcher.wait(&mut compilation)?;
        }
    }
}
