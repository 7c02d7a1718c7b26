//! The core builds a program with no files, no clock and one thread, as in a browser.

use std::sync::Arc;

use cerune::{Compilation, InMemory, Options, Passes, System, with_workers};
use cerune_base::{Platform, Target};

const FILES: [(&str, &str); 3] = [
    ("app/main.ceru", "import \"../lib/twice.ceru\" as twice;\nprint(twice::twice(\"ab\"));\n"),
    ("lib/twice.ceru", "import \"./join.ceru\" as j;\npub fn twice(s: string) -> string { return j::join(s, s); }\n"),
    ("lib/join.ceru", "pub fn join(a: string, b: string) -> string { return concat(a, b); }\n"),
];

fn executable(options: Options) -> (Vec<u8>, Option<String>) {
    let mut compilation = Compilation::new(options);
    assert!(compilation.update().unwrap().is_empty(), "{:?}", compilation.diagnostics());
    (compilation.executable(Target::Linux).unwrap(), compilation.timer.report())
}

#[test]
fn a_build_from_memory_gives_the_bytes_of_one_from_disk() {
    let (mut memory, folder) = (InMemory::default(), tempfile::tempdir().unwrap());
    for (name, text) in FILES {
        memory.insert(name, text);
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    let memory = Arc::new(memory);
    for passes in [Passes::None, Passes::Standard] {
        let from_memory = Options {
            environment: memory.clone(),
            platform: Some(Platform::Linux),
            is_native: true,
            time_report: true,
            passes,
            ..Options::new(FILES[0].0)
        };
        let entry = folder.path().join(FILES[0].0);
        let from_disk = Options { environment: Arc::new(System), entry, ..from_memory.clone() };
        let (bytes, times) = with_workers(1.try_into().ok(), || executable(from_memory)).unwrap();
        assert_eq!(times, None);
        assert!(bytes == with_workers(None, || executable(from_disk)).unwrap().0);
    }
}

#[test]
fn a_missing_import_is_an_error_at_its_place() {
    let mut memory = InMemory::default();
    memory.insert(FILES[0].0, FILES[0].1);
    let mut compilation = Compilation::new(Options { environment: Arc::new(memory), ..Options::new(FILES[0].0) });
    let errors = with_workers(None, || compilation.update().unwrap().to_vec()).unwrap();
    assert_eq!(errors[0].message, "failed to read `../lib/twice.ceru`: no such file");
}
