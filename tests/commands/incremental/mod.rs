//! After every edit, a resident compilation gives what a clean one does.

mod outlines;
mod random;
mod watch;

use std::collections::BTreeMap;

use cerune::report::{Format, Reporter};
use cerune::{Compilation, Options, with_workers};
use cerune_base::{Platform, Target};
use cerune_hir::Program;

use crate::support::Folder;

/// A program under edit, with the compilation that follows it.
struct Session {
    folder: Folder,
    files: BTreeMap<&'static str, String>,
    resident: Compilation,
}

/// The diagnostics, or else the executable if one is asked for.
type Outcome = Result<Vec<u8>, String>;

impl Session {
    /// Runs `edits` on a program that has been built once. Without a platform it is only checked.
    fn run(platform: Option<Platform>, files: &[(&'static str, &str)], edits: impl FnOnce(&mut Self) + Send) {
        let folder = Folder::new();
        let options = Options { platform, keeps_code: true, ..Options::new(folder.join("main.ceru")) };
        let mut session = Self { folder, files: BTreeMap::new(), resident: Compilation::new(options) };
        files.iter().for_each(|&(name, text)| session.set(name, text.to_owned()));
        with_workers(None, || {
            assert_eq!(session.rebuild().err(), None);
            edits(&mut session);
        })
        .unwrap();
    }

    fn set(&mut self, name: &'static str, text: String) {
        self.resident.set_text(&self.folder.join(name), Some(text.clone()));
        self.files.insert(name, text);
    }

    /// Rebuilds, and holds the outcome against a clean build's.
    #[track_caller]
    fn rebuild(&mut self) -> Outcome {
        let mut clean = Compilation::new(Options { keeps_code: false, ..self.resident.options.clone() });
        self.files.iter().for_each(|(name, text)| clean.set_text(&self.folder.join(name), Some(text.clone())));
        let (rebuilt, expected) = (build(&mut self.resident), build(&mut clean));
        let program = || self.files.iter().map(|(name, text)| format!("//+++ {name}\n{text}")).collect::<String>();
        assert_eq!(rebuilt.as_ref().err(), expected.as_ref().err(), "the diagnostics differ for\n{}", program());
        assert!(rebuilt == expected, "the executables differ for\n{}", program());
        rebuilt
    }

    /// Replaces the first `old` in a file, and rebuilds.
    #[track_caller]
    fn replace(&mut self, name: &'static str, old: &str, new: &str) -> Outcome {
        assert!(self.files[name].contains(old), "{name} lacks `{old}`");
        self.set(name, self.files[name].replacen(old, new, 1));
        self.rebuild()
    }

    /// How many functions an edit has compiled anew.
    #[track_caller]
    fn cost_of(&mut self, name: &'static str, old: &str, new: &str) -> usize {
        assert_eq!(self.replace(name, old, new).err(), None);
        self.resident.redone().0
    }
}

fn build(compilation: &mut Compilation) -> Outcome {
    compilation.update().unwrap();
    if !compilation.diagnostics().is_empty() {
        let reporter = Reporter { sources: compilation.sources(), format: Format::Human, is_colored: false };
        return Err(reporter.diagnostics(compilation.diagnostics()));
    }
    Ok(compilation.options.platform.map_or_else(Vec::new, |_| compilation.executable(Target::Linux).unwrap()))
}

const MAIN: &str = r#"import "shapes.ceru" as shapes;
const SCALE: i64 = 2;
fn scaled(n: i64) -> i64 { return n * SCALE; }
fn greeting() -> string { return "hello"; }
fn side(kind: shapes::Kind) -> i64 { return match kind { shapes::Kind::Round => 0, shapes::Kind::Square => 4 }; }
fn main() -> void {
    print(greeting());
    print(scaled(shapes::area()));
    print(side(shapes::Kind::Square));
    print(shapes::total([1, 2]));
}
"#;

const SHAPES: &str = "pub enum Kind { Round, Square }
type Size { width: i64 = 3, height: i64 }
const UNIT: i64 = one();
fn one() -> i64 { return 1; }
fn size() -> Size { return Size { height: 4 }; }
pub fn area() -> i64 { return size().width * size().height; }
pub fn total(values: [i64]) -> i64 { return values[0] + UNIT; }
";

fn edit_shapes(edits: impl FnOnce(&mut Session) + Send) {
    Session::run(Some(Platform::Linux), &[("main.ceru", MAIN), ("shapes.ceru", SHAPES)], edits);
}

#[test]
fn an_edit_redoes_only_what_depends_on_it() {
    edit_shapes(|session| {
        assert_eq!(session.cost_of("main.ceru", "fn scaled", "// A comment.\n\nfn scaled"), 0);
        assert_eq!(session.cost_of("main.ceru", "hello", "goodbye"), 1);
        assert_eq!(session.cost_of("main.ceru", "SCALE: i64 = 2", "SCALE: i64 = 3"), 1);
        assert_eq!(session.cost_of("shapes.ceru", "fn size", "fn unrelated() -> void {}\nfn size"), 0);
        // `size` builds the type, and `area` reads it.
        assert_eq!(session.cost_of("shapes.ceru", "width: i64 = 3", "width: i64 = 5"), 2);
        // `total` holds the constant that `one` gives.
        assert_eq!(session.cost_of("shapes.ceru", "return 1;", "return 2;"), 1);
        assert_eq!(session.cost_of("main.ceru", "-> string { return \"goodbye\"", "-> i64 { return 7"), 2);
        assert_eq!(session.cost_of("shapes.ceru", "Round, Square", "Square, Round"), 2);
    });
}

#[test]
fn callers_follow_when_a_body_comes_to_own_its_parameter() {
    edit_shapes(|session| {
        let owning = "mut own: = values; own[0] = 1; return own[0]";
        assert!(session.replace("shapes.ceru", "return values[0]", owning).is_ok());
        assert_eq!(session.cost_of("shapes.ceru", owning, "return values[0]"), 2, "`total` and `main`");
    });
}

#[test]
fn users_follow_when_a_type_comes_to_hold_itself_or_its_next_changes() {
    const MAIN: &str = "import \"walk.ceru\" as walk;
fn first(link: Option<walk::Link>) -> Option<i64> { return Some(link?.n); }
for (link: in walk::start()) { print((link, first(Some(link)))); }";
    const WALK: &str = "pub type Link { n: i64, rest: Option<Rest> = None }
pub type Rest = (i64, bool);
pub type Walk { left: i64 }
pub fn start() -> Walk { return Walk { left: 2 }; }
pub fn Walk::next(inout self) -> Option<Link> { self.left -= 1; return if self.left < 0 { None } else { Some(Link { n: 1 }) }; }";
    Session::run(Some(Platform::Linux), &[("main.ceru", MAIN), ("walk.ceru", WALK)], |session| {
        assert_eq!(session.replace("walk.ceru", "(i64, bool)", "(i64, Link)").err(), None);
        assert_eq!(session.replace("walk.ceru", "(i64, Link)", "(i64, string)").err(), None);
        assert!(
            session.replace("walk.ceru", "pub fn Walk::next", "fn Walk::next").unwrap_err().contains("cannot loop")
        );
        assert_eq!(session.replace("walk.ceru", "fn Walk::next", "pub fn Walk::next").err(), None);
    });
}

#[test]
fn callers_follow_the_numbers_that_a_depth_limit_reports() {
    edit_shapes(|session| {
        let mut options = session.resident.options.clone();
        options.limits.call_depth = Some(2);
        session.resident = Compilation::new(options);
        session.set("main.ceru", MAIN.to_owned());
        session.set("shapes.ceru", SHAPES.to_owned());
        assert!(session.rebuild().is_ok());
        assert_eq!(session.cost_of("main.ceru", "hello", "goodbye"), 1);
        assert_ne!(session.cost_of("shapes.ceru", "fn size", "fn unrelated() -> void {}\nfn size"), 0);
    });
}

#[test]
fn errors_come_and_go() {
    edit_shapes(|session| {
        let original = session.rebuild();
        let mut fail = |name, old, new, message| {
            assert!(session.replace(name, old, new).unwrap_err().contains(message), "{new}");
            assert!(session.replace(name, new, old) == original, "{old}");
        };
        fail("shapes.ceru", "Round, Square }", "Square, }", "`Kind` has no variant `Round`");
        fail("shapes.ceru", "pub fn area", "/**/fn area", "`area` is private");
        fail("shapes.ceru", "return 1;", "return 1 / 0;", "division-by-zero");
        fail("main.ceru", "fn scaled", "const n: i64 = 1; fn scaled", "named like a constant");
        fail("main.ceru", "import \"shapes.ceru\" as shapes;", "// gone", "unknown import alias");

        assert!(session.replace("main.ceru", "n * SCALE", "n * 1.5").unwrap_err().contains("`i64` and `f64`"));
        assert!(session.replace("main.ceru", "n * 1.5", "n * (").is_err());
        assert!(session.replace("main.ceru", "n * (", "n * SCALE") == original);
    });
}

#[test]
fn ten_thousand_edits_leave_the_pool_level() {
    Session::run(None, &[("main.ceru", "print(1);")], |session| {
        let weights = (0..10_000).map(|edit| {
            let program = format!("type T {{ n: [u8; {}] }} fn f(t: T) -> string {{ return \"{edit}\"; }}", edit + 1);
            session.set("main.ceru", program);
            assert_eq!(build(&mut session.resident).err(), None);
            session.resident.unit().pool().weight()
        });
        let weights: Vec<_> = weights.collect();
        let [early, late] = [&weights[..5_000], &weights[5_000..]].map(|half| *half.iter().max().unwrap());
        assert!(late <= early + early / 10, "the pool grew from {early} to {late} bytes");
    });
}
