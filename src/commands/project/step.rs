//! Builds one product of a project, or checks one file, redoing only what the cache cannot vouch for.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use cerune::{Compilation, Error, Foreign, Keeps, Options, Watched};
use cerune_project::{Cache, Inputs};

use super::c_objects::with_c_compiled;
use super::plan::unlowered;
use crate::cli::{Done, Invocation};
use crate::commands::lint::Linted;
use crate::commands::product::Order;

/// Gives paths among which are all the Cerune files that it read, and adds the other files to `watched`.
pub fn build(
    invocation: &Invocation,
    cache: &Cache,
    order: &Order,
    compilation: Option<&mut Compilation>,
    watched: &mut Watched,
) -> Done<Vec<PathBuf>> {
    let order = &Order { foreign: with_c_compiled(cache, &order.foreign, watched)?, ..order.clone() };
    let step = order.output.display().to_string();
    // A new library may hide the one that was linked.
    let libraries = order.foreign.library_paths();
    let settings = format!("{} {:?} {libraries:?}", settings(order), std::env::var_os("LIBRARY_PATH"));
    // A compilation that is watched must be brought up to date in any case.
    let is_watched = compilation.as_ref().is_some_and(|compilation| compilation.options.keeps_code);
    if !is_watched && let Some(inputs) = cache.fresh(&step, &settings) {
        return Ok(owned(inputs.paths()));
    }

    let folder = order.output.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(folder).map_err(|cause| Error::io("make", folder, &cause))?;
    let (mut inputs, mut is_steady) = (Inputs::default(), false);
    let mut save = |compilation: Option<&Compilation>| {
        if !order.foreign.is_empty() || compilation.is_some_and(Compilation::calls_c) {
            for (path, bytes) in order.foreign.linked_files() {
                inputs.contents(&path, &bytes);
            }
        }
        let written = order.save(&invocation.standby, compilation)?;
        // The link read those files for itself, so they must not have changed meanwhile.
        is_steady = !is_watched && inputs.still_hold();
        if is_steady {
            inputs.all_contents(written.iter().map(|(path, bytes)| (path.as_path(), &bytes[..])).collect());
        }
        Ok(())
    };
    let mut read = Vec::new();
    if let Some(compilation) = compilation {
        invocation.round(compilation, |compilation| save(Some(compilation)))?;
        read = owned(compilation.sources().paths());
        if is_steady {
            add_sources(&mut inputs, compilation);
        }
    } else {
        save(None)?;
    }
    if is_steady {
        cache.record(&step, &settings, &inputs)?;
    }
    Ok(read)
}

/// Reports the errors of a file that goes into no product. Gives the Cerune files that it read.
pub fn check(
    invocation: &Invocation,
    cache: &Cache,
    order: &Order,
    compilation: &mut Compilation,
) -> Done<Vec<PathBuf>> {
    let (step, settings) = (format!("check {}", compilation.entry_path().display()), settings(order));
    let is_watched = compilation.options.keeps_code;
    if !is_watched && let Some(inputs) = cache.fresh(&step, &settings) {
        return Ok(owned(inputs.paths()));
    }
    invocation.round(compilation, |_| Ok(()))?;
    if !is_watched {
        let mut inputs = Inputs::default();
        add_sources(&mut inputs, compilation);
        cache.record(&step, &settings, &inputs)?;
    }
    Ok(owned(compilation.sources().paths()))
}

/// Shows the findings of a program that has been built or checked. Only their absence is cached, so each build shows
/// them until they are mended.
pub fn lint(
    invocation: &Invocation,
    cache: &Cache,
    order: &Order,
    compilation: &mut Compilation,
    linted: &mut Linted,
) -> Done {
    let step = format!("lint {} {}", compilation.entry_path().display(), order.output.display());
    let (settings, is_watched) = (settings(order), compilation.options.keeps_code);
    // Where the cache has vouched for the product, nothing has been read yet, and no code is wanted.
    let mut checked = None;
    if compilation.sources().all().is_empty() {
        if cache.fresh(&step, &settings).is_some() {
            return Ok(());
        }
        let options = Options { keeps: Keeps::Syntax, ..unlowered(compilation.options.clone()) };
        invocation.round(checked.insert(Compilation::new(options)), |_| Ok(()))?;
    }
    let compilation = checked.as_mut().unwrap_or(compilation);
    if linted.show(invocation, compilation) && !is_watched {
        let mut inputs = Inputs::default();
        add_sources(&mut inputs, compilation);
        // A project that is already built may be read-only.
        _ = cache.record(&step, &settings, &inputs);
    }
    Ok(())
}

/// The arguments that give `build-exe` the C of `order`.
pub fn link_words(cache: &Cache, order: &Order, watched: &mut Watched) -> Done<Vec<OsString>> {
    let Foreign { files, libraries, .. } = with_c_compiled(cache, &order.foreign, watched)?;
    Ok(files
        .into_iter()
        .map(Into::into)
        .chain(libraries.into_iter().flat_map(|name| ["-l".into(), name.into()]))
        .collect())
}

/// All of `order` that can change its result, the same from any folder.
fn settings(order: &Order) -> String {
    let options = order.options.as_ref().map(|options| Options {
        entry: options.entry.canonicalize().unwrap_or_default(),
        time_report: false,
        ..options.clone()
    });
    format!("{:?}", Order { options, ..order.clone() })
}

fn add_sources(inputs: &mut Inputs, compilation: &mut Compilation) {
    let sources = compilation.sources();
    let text = |&file| Some((sources.path(file)?, sources.file(file).text.as_str().as_bytes()));
    inputs.all_contents(sources.all().iter().filter_map(text).collect());
    for path in cerune::input_paths(compilation) {
        inputs.leads_where_it_does(&path);
    }
}

fn owned<'a>(paths: impl Iterator<Item = &'a Path>) -> Vec<PathBuf> {
    paths.map(Path::to_owned).collect()
}
