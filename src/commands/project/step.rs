//! Builds one product of a project, redoing only what the cache cannot vouch for.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use cerune::{CCompiler, Compilation, Error, FileMode, Foreign, Options, read_file, scratch_folder, write_file};
use cerune_project::{Cache, Inputs};
use rayon::prelude::*;

use crate::cli::{Done, Invocation};
use crate::commands::product::Order;

/// Adds the files that it reads beside Cerune's to `watched`.
pub fn build(
    invocation: &Invocation,
    cache: &Cache,
    order: &Order,
    compilation: Option<&mut Compilation>,
    watched: &mut Vec<PathBuf>,
) -> Done {
    let order = &Order { foreign: with_c_compiled(cache, &order.foreign, watched)?, ..order.clone() };
    let step = order.output.display().to_string();
    let options = order.options.as_ref().map(|options| Options {
        entry: options.entry.canonicalize().unwrap_or_default(),
        time_report: false,
        ..options.clone()
    });
    let settings = format!("{:?} {:?}", Order { options, ..order.clone() }, std::env::var_os("LIBRARY_PATH"));
    // A compilation that is watched must be brought up to date in any case.
    let is_watched = compilation.as_ref().is_some_and(|compilation| compilation.options.keeps_code);
    if !is_watched && cache.fresh(&step, &settings).is_some() {
        return Ok(());
    }

    let folder = order.output.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(folder).map_err(|cause| Error::io("make", folder, &cause))?;
    let (mut inputs, mut is_steady) = (Inputs::default(), false);
    let mut save = |compilation: Option<&Compilation>| {
        let links_c = !order.foreign.is_empty() || compilation.is_some_and(Compilation::calls_c);
        for (path, bytes) in if links_c { order.foreign.linked_files() } else { Vec::new() } {
            inputs.contents(&path, &bytes);
        }
        let written = order.save(&invocation.standby, compilation)?;
        // The link read those files for itself, so they must not have changed meanwhile.
        is_steady = !is_watched && inputs.still_hold();
        if let Some(sources) = compilation.map(Compilation::sources).filter(|_| is_steady) {
            let texts = sources
                .all()
                .iter()
                .filter_map(|&file| Some((sources.path(file)?, sources.file(file).text.as_str().as_bytes())));
            inputs
                .all_contents(texts.chain(written.iter().map(|(path, bytes)| (path.as_path(), &bytes[..]))).collect());
        } else if is_steady {
            written.iter().for_each(|(path, bytes)| inputs.contents(path, bytes));
        }
        Ok(())
    };
    match compilation {
        Some(compilation) => {
            invocation.round(compilation, |compilation| save(Some(compilation)))?;
            cerune::input_paths(compilation).iter().for_each(|path| inputs.leads_where_it_does(path));
        }
        None => save(None)?,
    }
    Ok(if is_steady { cache.record(&step, &settings, &inputs) } else { Ok(()) }?)
}

/// The arguments that give `build-exe` the C of `order`.
pub fn link_words(cache: &Cache, order: &Order, watched: &mut Vec<PathBuf>) -> Done<Vec<OsString>> {
    let Foreign { files, libraries, .. } = with_c_compiled(cache, &order.foreign, watched)?;
    Ok(files
        .into_iter()
        .map(Into::into)
        .chain(libraries.into_iter().flat_map(|name| ["-l".into(), name.into()]))
        .collect())
}

/// `foreign`, with an object in the cache for each of its C sources.
fn with_c_compiled(cache: &Cache, foreign: &Foreign, watched: &mut Vec<PathBuf>) -> Done<Foreign> {
    watched.extend(foreign.files.iter().cloned());
    let compiler = foreign.compiler();
    let object = |path: &PathBuf| {
        if Foreign::is_source(path) {
            compile(cache, &compiler, path, &foreign.c_flags)
        } else {
            Ok((path.clone(), Inputs::default()))
        }
    };
    let mut files = Vec::new();
    for compiled in foreign.files.par_iter().with_max_len(1).map(object).collect::<Vec<_>>() {
        let (object, inputs) = compiled?;
        watched.extend(inputs.paths().filter(|&path| path != object).map(Path::to_owned));
        files.push(object);
    }
    Ok(Foreign { files, ..foreign.clone() })
}

fn compile(cache: &Cache, compiler: &CCompiler, source: &Path, flags: &[OsString]) -> Result<(PathBuf, Inputs), Error> {
    let step = format!("{source:?} {flags:?} {compiler:?}");
    let environment = ["CPATH", "C_INCLUDE_PATH"].map(std::env::var_os);
    let (object, settings) =
        (cache.path(&step, "o")?, format!("{:?} {environment:?}", compiler.path().map(|path| Cache::identity(&path))));
    if let Some(inputs) = cache.fresh(&step, &settings) {
        return Ok((object, inputs));
    }
    let (scratch, started) = (scratch_folder()?, SystemTime::now());
    let listing = scratch.path().join("headers");
    let bytes = compiler.compile(source, &[flags, &["-MD".into(), "-MF".into(), listing.clone().into()]].concat())?;
    write_file(&object, &bytes, FileMode::Data)?;

    let (mut inputs, mut is_steady) = (Inputs::default(), true);
    inputs.contents(&object, &bytes);
    for path in prerequisites(&String::from_utf8_lossy(&read_file(&listing)?)) {
        let path = std::path::absolute(&path).unwrap_or(path);
        inputs.contents(&path, &read_file(&path)?);
        // What was saved while the compiler ran may not be what it read.
        is_steady &= path.metadata().and_then(|file| file.modified()).is_ok_and(|time| time < started);
    }
    if is_steady {
        cache.record(&step, &settings, &inputs)?;
    }
    Ok((object, inputs))
}

/// The files after the colon of a rule for `make`.
fn prerequisites(rule: &str) -> Vec<PathBuf> {
    let files = rule
        .split_once(": ")
        .map_or("", |(_, files)| files)
        .replace("\\\r\n", " ")
        .replace("\\\n", " ")
        .replace("\\ ", "\0");
    files.split_whitespace().map(|file| file.replace('\0', " ").replace("\\#", "#").replace("$$", "$").into()).collect()
}
