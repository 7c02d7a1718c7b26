//! `--watch`: runs a command's round again at each save.

use std::fs::File;
use std::path::Path;
use std::time::Instant;

use cerune::{Compilation, Options, Watched, Watcher, report};
use cerune_project::Project;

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
        if self.has(flags::WATCH) {
            self.watch(options, product, |compilation, _| then(compilation))
        } else {
            self.compile_with(options, then)
        }
    }

    /// Hands each version of the program that has no errors to `then`, which adds what else it reads to the
    /// [`Watched`]. It ends only by failing to watch.
    pub fn watch(&self, options: Options, product: &Path, then: impl Fn(&Compilation, &mut Watched) -> Done) -> Done {
        let start_anew = || Compilation::new(Options { keeps_code: true, ..options.clone() });
        let (mut compilations, mut watcher, mut others) = ([start_anew()], Watcher::new()?, Watched::default());
        loop {
            let (round, [compilation]) = (Round::begin(product), &mut compilations);
            // A manifest that has an error is reported by the round.
            if cerune_project::has_other_packages(compilation).unwrap_or(true) {
                *compilation = start_anew();
            }
            let done = self.round(compilation, |compilation| then(compilation, &mut others));
            if (!compilation.options.packages.is_empty() || compilation.lacks_packages())
                && let Some(folder) = Project::folder_above(&compilation.entry_path())
            {
                others.files.extend(cerune_project::manifest_paths(folder));
            }
            self.end_round(&mut watcher, &mut compilations, &others, round, done)?;
        }
    }

    /// Writes the line that ends a round, and waits for the next save.
    pub fn end_round(
        &self,
        watcher: &mut Watcher,
        compilations: &mut [Compilation],
        others: &Watched,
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
