//! Keeps an object in the cache for each C source of a project.
//!
//! Invariant: an object is recorded under what the preprocessor made of its source, and only if that was the same
//! before and after the compiler ran. The preprocessor runs in every build, since only it knows which header an
//! `#include` finds today.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use cerune::{CCompiler, Error, FileMode, Foreign, Watched, last_change, read_file, write_file};
use cerune_project::{Cache, Inputs};
use rayon::prelude::*;

use crate::cli::Done;

/// `foreign`, with an object in the cache for each of its C sources.
pub fn with_c_compiled(cache: &Cache, foreign: &Foreign, watched: &mut Watched) -> Done<Foreign> {
    let compiler = foreign.compiler();
    let object = |path: &PathBuf| {
        if !Foreign::is_source(path) {
            return (Ok(path.clone()), Vec::new());
        }
        let source = CSource { compiler: &compiler, path, flags: &foreign.c_flags };
        let before = source.snapshot();
        (source.object(cache, before.as_ref()), before.map_or(Vec::new(), |snapshot| snapshot.files))
    };
    let (objects, included): (Vec<_>, Vec<_>) = foreign.files.par_iter().with_max_len(1).map(object).unzip();
    foreign.watch(included.concat(), watched);
    Ok(Foreign { files: objects.into_iter().collect::<Result<_, _>>()?, ..foreign.clone() })
}

struct CSource<'a> {
    compiler: &'a CCompiler,
    path: &'a Path,
    flags: &'a [OsString],
}

/// What the compiler would read at one moment.
#[derive(PartialEq)]
struct Snapshot {
    files: Vec<PathBuf>,
    /// The preprocessor's output, and each file too: that output loses columns, which debugging information holds.
    contents: Inputs,
    /// These show an edit that was undone again. They can keep an object from being recorded, and vouch for none.
    changes: Vec<Option<SystemTime>>,
}

impl CSource<'_> {
    /// `None` if the source has an error, which compiling it will report.
    fn snapshot(&self) -> Option<Snapshot> {
        let preprocessed = self.compiler.preprocess(self.path, self.flags).ok()?;
        let changes = preprocessed.files.iter().map(|path| last_change(path)).collect();
        let mut contents = Inputs::default();
        contents.contents(self.path, &preprocessed.text);
        for path in &preprocessed.files {
            contents.contents(path, &read_file(path).ok()?);
        }
        Some(Snapshot { files: preprocessed.files, contents, changes })
    }

    fn object(&self, cache: &Cache, before: Option<&Snapshot>) -> Result<PathBuf, Error> {
        let Self { compiler, path, flags } = *self;
        let step = format!("{path:?} {flags:?} {compiler:?}");
        let object = cache.path(&step, "o")?;
        let identity = compiler.path().map(|path| Cache::identity(&path));
        let settings = format!("{identity:?} {:?}", before.map(|snapshot| &snapshot.contents));
        if cache.fresh(&step, &settings).is_some() {
            return Ok(object);
        }
        let bytes = compiler.compile(path, flags)?;
        write_file(&object, &bytes, FileMode::Data)?;
        if before.is_some() && self.snapshot().as_ref() == before {
            let mut written = Inputs::default();
            written.contents(&object, &bytes);
            cache.record(&step, &settings, &written)?;
        }
        Ok(object)
    }
}
