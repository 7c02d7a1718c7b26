//! `--watch`: runs a command's round again at each save.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Instant;

use cerune::{Compilation, Options, Watcher, report};

use super::{Done, Failure, Invocation, flags, write_error};

/// A round that is under way.
pub struct Round<'a> {
    product: &'a Path,
    start: Instant,
    /// While the old product is open, replacing it need not wait for the system to free it.
    replaced: Option<File>,
}

impl<'a> Round<'a> {
    pub fn begin(product: &'a Path) -> Self {
        let replaced = (cfg!(unix) && product.is_file()).then(|| File::open(product).ok()).flatten();
        Self { product, start: Instant::now(), replaced }
    }
}

impl Invocation<'_> {
    /// As [`Self::compile_with`], and with `--watch` again at each save. `product` is what `then` makes.
    pub fn compile_or_watch(&self, options: Options, product: &Path, then: impl Fn(&Compilation) -> Done) -> Done {
        if self.has(flags::WATCH) { self.watch(options, &[], product, then) } else { self.compile_with(options, then) }
    }

    /// Hands each version of the program that has no errors to `then`, also when one of the `others` is saved.
    /// It ends only by failing to watch.
    pub fn watch(
        &self,
        options: Options,
        others: &[PathBuf],
        product: &Path,
        then: impl Fn(&Compilation) -> Done,
    ) -> Done {
        let mut compilations = [Compilation::new(Options { keeps_code: true, ..options })];
        let mut watcher = Watcher::new()?;
        loop {
            let round = Round::begin(product);
            let done = self.round(&mut compilations[0], &then);
            self.end_round(&mut watcher, &mut compilations, others, round, done)?;
        }
    }

    /// Writes the line that ends a round, and waits for the next save.
    pub fn end_round(
        &self,
        watcher: &mut Watcher,
        compilations: &mut [Compilation],
        others: &[PathBuf],
        round: Round,
        done: Done,
    ) -> Done {
        let Round { product, start, replaced } = round;
        let is_built = match done {
            Ok(()) => true,
            // A program whose tests fail has still been built.
            Err(Failure::Exit(_)) => compilations.iter().all(|compilation| compilation.diagnostics().is_empty()),
            Err(Failure::Error(error)) => {
                write_error(&report::message(&error.0, self.format()));
                false
            }
        };
        let milliseconds = start.elapsed().as_secs_f64() * 1e3;
        watcher.follow(compilations, others)?;
        let summary = if is_built {
            let (redone, all) =
                compilations.iter().map(Compilation::redone).fold((0, 0), |sum, one| (sum.0 + one.0, sum.1 + one.1));
            let text = format!("built {} in {milliseconds:.1} ms ({redone} of {all} functions)", product.display());
            report::notice(&text, self.format())
        } else {
            report::message("build failed", self.format())
        };
        write_error(&summary);
        drop(replaced);
        Ok(self.standby.during(|| watcher.wait(compilations))?)
    }
}
