//! Runs generated programs down the routes, and shrinks one on which they differ.
//!
//! No run takes place in this process, so a crash or an endless loop in a route is one more finding.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use cerune_driver::{Error, Result};
use cerune_opt::PASSES;
use cerune_routes::behaviour::{Behaviour, End, Run};
use cerune_routes::route::{Job, Route};
use cerune_system::scratch_folder;
use fastrand::Rng;

use crate::{Batch, Corpus, Draft, generate};

pub(crate) const PATIENCE: Duration = Duration::from_secs(30);
/// Of the strict interpreter. Most real programs need fewer, and the slowest route then takes about a second.
const MOST_STEPS_OF_MUTANT: u64 = 3_000_000;
/// A crash may come with a long backtrace.
const LONGEST_DIFFERENCE: usize = 600;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Passes {
    None,
    /// `-O`.
    Standard,
    /// A list that the seed picks.
    Random,
}

/// One way to run a program, and one in how many programs takes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Way {
    pub route: Route,
    pub passes: Passes,
    pub one_in: u64,
}

impl Way {
    pub const SELF_HOSTED: [Self; 2] = [
        Self { route: Route::Wasm, passes: Passes::None, one_in: 1 },
        Self { route: Route::C, passes: Passes::None, one_in: 31 },
    ];

    /// Every route that this machine can take. Those that start outside tools are slow, and are sampled.
    pub fn all() -> Vec<Self> {
        let mut ways = Vec::new();
        for &route in Route::ALL.iter().filter(|route| **route != Route::Run && route.lacks().is_none()) {
            let rarities: &[u64] = match route {
                Route::RunMir => &[1],
                Route::Strict => &[1, 1, 1],
                Route::Native => &[1, 1, 2],
                Route::RunVm => &[1, 4, 8],
                Route::Ssa | Route::Image => &[19],
                Route::Arm64 => &[5, 3, 7],
                Route::Wasm | Route::Asm | Route::Obj | Route::Qbe => &[61, 67],
                Route::Windows => &[211, 223],
                _ => &[149, 151],
            };
            let choices = [Passes::None, Passes::Standard, Passes::Random].into_iter().zip(rarities);
            ways.extend(choices.map(|(passes, &one_in)| Self { route, passes, one_in }));
        }
        ways
    }

    fn flags(self, seed: u64, each_pass_one_in: u64) -> Vec<String> {
        let mut random = Rng::with_seed(seed);
        // Counting the heap changes the runtime's code, so both forms are tried.
        let mut flags = Vec::from_iter((self.route == Route::Run || random.bool()).then(|| "--heap-stats".to_owned()));
        match self.passes {
            Passes::None => {}
            Passes::Standard => flags.push("-O".to_owned()),
            Passes::Random => {
                flags.push(format!("--passes={}", random_passes(&mut random, self.route)));
                flags.extend(random.bool().then(|| "-O".to_owned()));
            }
        }
        if self.route == Route::Wasm && self.passes != Passes::None && seed % 4 == 3 {
            flags.push("--cpu=simd128".to_owned());
        }
        if self.route == Route::Strict && self.passes != Passes::None && seed.is_multiple_of(each_pass_one_in) {
            flags.push("--each-pass".to_owned());
        }
        flags
    }
}

/// Any order is valid. Half the lists are the standard one with gaps, since passes do most after their usual forerunners.
fn random_passes(random: &mut Rng, route: Route) -> String {
    let mut passes = cerune_opt::standard(route.consumer());
    if random.bool() {
        passes.retain(|_| random.u32(..4) > 0);
    } else {
        passes = (0..random.usize(1..16)).map(|_| &PASSES[random.usize(..PASSES.len())]).collect();
    }
    cerune_opt::pass_list(&passes)
}

impl fmt::Display for Way {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.route.name())?;
        f.write_str(["", " -O", " --passes"][self.passes as usize])
    }
}

const REFERENCE: Way = Way { route: Route::Run, passes: Passes::None, one_in: 1 };

#[derive(Debug, Default)]
pub struct Tally {
    /// How many programs ended in each way: `finished`, `exit`, or the code of a stop.
    pub endings: BTreeMap<String, u64>,
    pub runs: BTreeMap<Way, u64>,
    /// The mutants that did not compile, or did not end soon.
    pub dropped: u64,
}

#[derive(Debug)]
pub struct Failure {
    pub seed: u64,
    pub route: Route,
    pub flags: Vec<String>,
    pub difference: String,
    /// Shrunk.
    pub program: String,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { seed, route, flags, difference, program } = self;
        write!(f, "seed {seed} on `{route} {}`: {difference}\n\n{program}", flags.join(" "))
    }
}

/// What runs the programs.
pub enum Toolchain {
    /// The `cerune` command, which is started for each run. The HIR executor of `reference` says what is right.
    Command { reference: PathBuf, cerune: PathBuf },
    /// The compiler of `selfhost/`, with the folder of its bundled sources. It takes only [`Way::SELF_HOSTED`].
    SelfHosted { reference: PathBuf, compiler: PathBuf, library: PathBuf },
    /// One process for many runs, which takes only the ways of [`Batch::takes`].
    Batch(Batch),
}

impl Toolchain {
    pub fn command(cerune: &Path) -> Self {
        Self::Command { reference: cerune.to_owned(), cerune: cerune.to_owned() }
    }
}

pub struct Campaign {
    pub toolchain: Toolchain,
    pub ways: Vec<Way>,
    /// With this, a seed gives a mutant of one of its programs.
    pub corpus: Option<Corpus>,
    /// One in how many programs the strict interpreter runs after each pass, and not only after the last.
    pub each_pass_one_in: u64,
    pub tally: Tally,
    scratch: tempfile::TempDir,
}

impl Campaign {
    pub fn new(toolchain: Toolchain, ways: Vec<Way>) -> Result<Self> {
        let scratch = scratch_folder()?;
        Ok(Self { toolchain, ways, corpus: None, each_pass_one_in: 1, tally: Tally::default(), scratch })
    }

    fn draft(&self, seed: u64) -> Draft {
        self.corpus.as_ref().map_or_else(|| generate(seed), |corpus| corpus.mutant(seed))
    }

    /// Whether this is a mutant that does not compile, or needs too many steps or too much memory. Steps are counted,
    /// so that the answer is the same on any machine.
    fn must_drop(&mut self, text: &str) -> Result<bool> {
        if self.corpus.is_none() {
            return Ok(false);
        }
        let trial = self.run(Route::Strict, vec![format!("--step-limit={MOST_STEPS_OF_MUTANT}")], text)?;
        let is_rejected = trial.end == End::Status(1) && !trial.errors.is_empty();
        let exhaustion = ["strict-v1 limit", "code=stack-overflow", "code=allocation-"];
        Ok(is_rejected || exhaustion.iter().any(|sign| trial.record.contains(sign)))
    }

    /// Tries the program of this seed. Only a failure to start the reference is an `Err`.
    pub fn try_seed(&mut self, seed: u64) -> Result<Option<Failure>> {
        let text = self.draft(seed).text();
        if self.must_drop(&text)? {
            self.tally.dropped += 1;
            return Ok(None);
        }
        let expected = self.observe(REFERENCE, seed, &text)?;
        if let Some(flaw) = flaw(&expected) {
            return Ok(Some(self.shrink(REFERENCE, seed, flaw)));
        }
        let code = expected.record.split(' ').find_map(|word| word.strip_prefix("code="));
        let ending = code.unwrap_or(if expected.end == End::Status(0) { "finished" } else { "exit" });
        *self.tally.endings.entry(ending.to_owned()).or_default() += 1;
        for way in self.ways.clone().into_iter().filter(|way| (seed + way.route as u64).is_multiple_of(way.one_in)) {
            *self.tally.runs.entry(way).or_default() += 1;
            if let Some(difference) = self.differs(way, seed, &text, &expected) {
                return Ok(Some(self.shrink(way, seed, difference)));
            }
        }
        Ok(None)
    }

    fn observe(&mut self, way: Way, seed: u64, text: &str) -> Result<Behaviour> {
        self.run(way.route, way.flags(seed, self.each_pass_one_in), text)
    }

    fn run(&mut self, route: Route, flags: Vec<String>, text: &str) -> Result<Behaviour> {
        let mut all_flags = Vec::from_iter(flags.iter().map(OsString::from));
        let cerune = match &mut self.toolchain {
            Toolchain::Batch(batch) => return batch.observe(route, &flags, text),
            Toolchain::Command { reference, .. } if route == REFERENCE.route => reference,
            Toolchain::Command { cerune, .. } => cerune,
            Toolchain::SelfHosted { reference, .. } if route.is_executor() => reference,
            Toolchain::SelfHosted { compiler, library, .. } => {
                all_flags.extend(["--lib".into(), library.clone().into()]);
                compiler
            }
        };
        let scratch = self.scratch.path();
        let source = scratch.join("main.ceru");
        std::fs::write(&source, text).map_err(|cause| Error::io("write", &source, &cause))?;
        let job = Job { cerune, source: &source, scratch, flags: &all_flags, file_root: None };
        Ok(route.observe(&job, &Run { arguments: &[], input: None, patience: Some(PATIENCE) })?.0)
    }

    fn differs(&mut self, way: Way, seed: u64, text: &str, expected: &Behaviour) -> Option<String> {
        match self.observe(way, seed, text) {
            Ok(found) if found.errors.is_empty() => found.difference(expected),
            Ok(found) => Some(found.errors),
            Err(Error(message)) => Some(message),
        }
    }

    fn shrink(&mut self, way: Way, seed: u64, mut difference: String) -> Failure {
        let gist = |message: &str| String::from_iter(message.chars().take(24).filter(char::is_ascii_alphabetic));
        let original = gist(&difference);
        let program = self.draft(seed).shrink(|text| {
            if self.must_drop(text).unwrap_or(true) {
                return false;
            }
            let Ok(expected) = self.observe(REFERENCE, seed, text) else { return false };
            let found = match flaw(&expected) {
                // Shrinking makes many invalid programs, so this must be the same complaint.
                flaw if way == REFERENCE => flaw.filter(|flaw| gist(flaw) == original),
                Some(_) => None,
                None => self.differs(way, seed, text, &expected),
            };
            found.map(|found| difference = found).is_some()
        });
        difference.truncate(difference.floor_char_boundary(LONGEST_DIFFERENCE));
        Failure {
            seed,
            route: way.route,
            flags: way.flags(seed, self.each_pass_one_in),
            difference,
            program: program.text(),
        }
    }
}

/// What is wrong with a run of the reference, judged by itself: a compile error, a crash or a leak.
fn flaw(behaviour: &Behaviour) -> Option<String> {
    if !behaviour.errors.is_empty() {
        return Some(behaviour.errors.clone());
    }
    let is_sound = matches!(behaviour.end, End::Status(_)) && !behaviour.record.starts_with("live=");
    (!is_sound).then(|| behaviour.to_string())
}
