//! `cerune bootstrap`: builds the self-hosted compiler from any host, and proves the result.

use std::path::{Path, PathBuf};
use std::sync::Once;
use std::time::Duration;

use cerune::{Error, scratch_folder};
use cerune_bootstrap::{Bootstrap, Digest, Host, Progress, Stage, Step};
use clap::Arg;

use crate::cli::{Done, Invocation, Subcommand, fail, flags, write_output};

const ACTION: &str = "ACTION";
const HOST: &str = "host";
const STAGE: &str = "stage";
const VERIFY: &str = "verify";
const UPDATE_SEED: &str = "update-seed";

pub const COMMANDS: &[Subcommand] = &[Subcommand {
    name: "bootstrap",
    about: "Build the self-hosted compiler from any host, or prove that no host or seed changed it",
    example: "cerune bootstrap --host vm -o out",
    arguments: |command| {
        command.args([
            Arg::new(ACTION)
                .value_parser([VERIFY, UPDATE_SEED])
                .help("Run the proofs, or remake bootstrap/stage1.wasm"),
            flags::option(
                HOST,
                "HOST",
                "What runs the compiler at first [default: native; to verify: native,vm,wasm,seed]",
            )
            .value_delimiter(',')
            .value_parser(flags::one_of(Host::ALL, Host::name)),
            flags::option(STAGE, "NAME", "Run only this stage, on what the earlier ones left in OUT")
                .value_parser(flags::one_of(Stage::ALL, Stage::name))
                .conflicts_with(ACTION),
            flags::output().help("The folder to work in").required_unless_present(ACTION),
        ])
    },
    run,
}];

fn run(invocation: &Invocation) -> Done {
    let (cerune, checkout, table) = (super::own_path()?, absolute(Path::new("."))?, Table(Once::new()));
    let bootstrap = Bootstrap::new(&cerune, &checkout, &table);
    let hosts = invocation.values::<Host>(HOST);
    let out = invocation.value::<PathBuf>(flags::OUTPUT).map(|out| absolute(&out)).transpose()?;
    match (invocation.value::<String>(ACTION).as_deref(), out) {
        (Some(UPDATE_SEED), None) if hosts.is_empty() => Ok(bootstrap.update_seed()?),
        (Some(UPDATE_SEED), _) => fail("`bootstrap update-seed` takes no flags"),
        (None, Some(out)) => build(&bootstrap, &hosts, invocation.value(STAGE), &out),
        (_, Some(out)) => verify(&bootstrap, &hosts, &out),
        (_, None) => verify(&bootstrap, &hosts, scratch_folder()?.path()),
    }
}

fn absolute(path: &Path) -> Done<PathBuf> {
    Ok(std::path::absolute(path).map_err(|cause| Error::io("find", path, &cause))?)
}

fn build(bootstrap: &Bootstrap, hosts: &[Host], only: Option<Stage>, out: &Path) -> Done {
    let host = match *hosts {
        [] => Host::quickest(),
        [host] => host,
        _ => return fail("only `bootstrap verify` takes several hosts"),
    };
    for &stage in Stage::ALL.iter().filter(|&&stage| only.is_none_or(|only| only == stage)) {
        bootstrap.run_stage(stage, host, out)?;
    }
    Ok(())
}

fn verify(bootstrap: &Bootstrap, hosts: &[Host], out: &Path) -> Done {
    let usual = [Host::quickest(), Host::Vm, Host::Wasm];
    let claims = bootstrap.verify(if hosts.is_empty() { &usual } else { hosts }, out)?;
    write_output(format!("\nproved: {}\n", claims.join("\nproved: ")).as_bytes())
}

/// A row is begun as its step starts, and so shows the progress. A reader that has gone does not end the work.
struct Table(Once);

impl Table {
    fn begin_row(host: &str, stage: &str, product: &str) {
        _ = write_output(format!("{host:<7} {stage:<10} {product:<22}").as_bytes());
    }

    fn end_row(time: &str, hash: &str) {
        _ = write_output(format!("{time:>9}  {hash}\n").as_bytes());
    }
}

impl Progress for Table {
    fn begin(&self, step: Step) {
        self.0.call_once(|| {
            Self::begin_row("host", "stage", "product");
            Self::end_row("time", "hash");
        });
        Self::begin_row(step.host.name(), step.name, step.product);
    }

    fn end(&self, outcome: Option<(Duration, Digest)>) {
        match outcome {
            Some((time, digest)) => Self::end_row(&format!("{:.1} s", time.as_secs_f64()), &format!("{digest:.16}")),
            None => Self::end_row("-", "failed"),
        }
    }
}
