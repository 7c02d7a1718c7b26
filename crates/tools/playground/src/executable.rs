//! What `cerune build-exe` makes.

use cerune_base::{System, Target};
use cerune_driver::opt::Consumer;
use cerune_driver::{Keeps, Options};

use crate::Reply;
use crate::browser::Channel;
use crate::program::{Program, Report, Settings, compile};

/// The file is the reply's attachment.
pub fn build(program: &Program, settings: &Settings) -> Reply {
    let target = settings.target()?;
    let (platform, is_native) = (Some(target.platform()), target != Target::Wasi);
    let compilation = compile(Options { platform, is_native, keeps: Keeps::Least, ..program.options(settings)? })?;
    let bytes = match target.system() {
        System::Wasi => cerune_emit::wasm(&compilation.portable_for(Consumer::Compiler), Default::default())
            .map_err(Report::plain)?,
        System::Freestanding => return Err(Report::plain(format!("{target} has no system to load an executable"))),
        System::Linux | System::Windows if compilation.calls_c() => {
            return Err(Report::plain("a program that calls C needs the system's libraries: use `cerune build-exe`"));
        }
        _ => compilation.executable(target)?,
    };
    Channel::Attachment.send(&bytes);
    Ok("null".into())
}
