//! Dependencies, from local repositories and a loopback server.

mod contents;
mod network;

use crate::server::serve;
use crate::support::{Folder, Ran, tool};

const COMMIT: &str = "git init -q . && git add . && git -c user.name=test -c user.email=test@localhost commit -qm test";

fn shell(folder: &Folder, line: &str) -> Ran {
    folder.shell(&format!("export CERUNE_CACHE_DIR=\"$PWD/cache\" no_proxy=127.0.0.1 NO_PROXY=127.0.0.1; {line}"))
}

/// `app`, which imports the package `greet`.
fn workspace() -> Folder {
    let folder = Folder::new();
    folder.cerune(&["init", "app"]).success();
    folder.write("app/src/main.ceru", "import \"pkg:greet\" as greet; print(greet::WORD);");
    folder.write(
        "greet/src/lib.ceru",
        "pub const WORD: string = \"hi\";\ntest \"not the app's to run\" { assert(false); }",
    );
    folder
}

#[test]
fn an_error_in_an_instance_of_a_package_is_reported_where_the_user_asks_for_it() {
    let folder = workspace();
    let bag = "import \"std:set\" as set;\npub type Bag<T> { items: set::Set<T> = set::new(), spare: T = 0 }\n\
        pub fn Bag<T>::put(inout self, item: T) -> void { self.items.insert(item); }\n";
    folder.write("greet/src/lib.ceru", bag);
    let main = "import \"pkg:greet\" as greet;\nfn fill(inout bag: greet::Bag<f64>) -> void {\n    bag.put(1.5);\n}\n";
    folder.write("app/src/main.ceru", main);
    let errors =
        shell(&folder, "cd app && $0 fetch --save greet ../greet >/dev/null && $0 check src/main.ceru").failure();
    let heads: Vec<_> = errors.lines().filter(|line| line.starts_with("cerune: ")).collect();
    let expected = [
        "cerune: cannot use `Bag<f64>`: expected `f64`, found `i64` at src/main.ceru:2:20 (file=1)",
        "cerune: cannot use `Bag::put<f64>`: `f64` holds a float, so it cannot be a key at src/main.ceru:3:5 (file=1)",
    ];
    assert_eq!(heads, expected);
    assert!(errors.contains("lib.ceru:2:") && errors.contains("lib.ceru:3:"), "{errors}");
}

#[test]
fn a_git_dependency_and_its_own_work_with_their_sources_gone() {
    let Some(_) = tool("git") else { return };
    let folder = workspace();
    folder.write("words/all.ceru", "pub const HELLO: string = \"hello\";");
    folder.write("greet/cerune.toml", "[package]\nname = \"greet\"\n");
    folder.write("greet/src/lib.ceru", "import \"pkg:words/all.ceru\" as words; pub const WORD: string = words::HELLO;\ntest \"not the app's to run\" { assert(false); }");
    let address = serve(folder.path());
    shell(
        &folder,
        &format!("tar czf words.tar.gz words && cd greet && $0 fetch --save words {address}/words.tar.gz && {COMMIT}"),
    )
    .success();
    shell(&folder, "rm -r cache; cd app && echo '# kept' >> cerune.toml && $0 fetch --save greet git+../greet")
        .success();
    let manifest = String::from_utf8(folder.read("app/cerune.toml")).unwrap();
    assert!(manifest.contains("# kept") && manifest.contains("greet = { git = \"../greet\", rev = \""), "{manifest}");
    let ran = shell(
        &folder,
        "rm -rf greet words words.tar.gz; cd app && $0 build run && $0 run src/main.ceru && $0 build test",
    );
    assert_eq!((ran.stdout.as_str(), ran.stderr.as_str()), ("hello\nhello\n2 passed, 0 failed\n", ""));
}

#[test]
fn one_package_has_one_hash_however_it_comes() {
    let Some(_) = tool("git") else { return };
    let line = format!(
        "tar czf greet.tgz greet && (cd greet && {COMMIT}) && $0 fetch greet && $0 fetch greet.tgz && $0 fetch \"file://$PWD/greet\""
    );
    let hashes = shell(&workspace(), &line).success();
    assert_eq!(hashes, format!("{}\n", hashes.lines().next().unwrap()).repeat(3));
}

#[test]
fn a_path_is_live_unless_it_is_pinned() {
    let folder = workspace();
    assert_eq!(
        shell(&folder, "cd app && echo 'greet = { path = \"../greet\" }' >> cerune.toml && $0 build run").success(),
        "hi\n"
    );
    folder.write("greet/src/lib.ceru", "pub const WORD: string = \"ho\";");
    assert!(shell(&folder, "cd app && $0 build run && $0 fetch --save greet ../greet").success().starts_with("ho\n"));
    folder.write("greet/src/lib.ceru", "pub const WORD: string = \"ha\";");
    assert!(shell(&folder, "cd app && $0 build run").failure().contains("but the manifest pins"));
}

#[test]
fn a_damaged_package_is_fetched_again_and_a_changed_one_refused() {
    let folder = workspace();
    shell(&folder, "tar czf greet.tgz greet && cd app && $0 fetch --save greet ../greet.tgz").success();
    let damage = "sed -i s/hi/ho/ cache/packages/*/src/lib.ceru";
    assert_eq!(shell(&folder, &format!("{damage} && cd app && $0 build run")).success(), "hi\n");
    assert_eq!(shell(&folder, "rm -r cache && $0 check app/src/main.ceru").stderr, "");
    let change = "sed -i s/hi/ha/ greet/src/lib.ceru && tar czf greet.tgz greet";
    assert!(
        shell(&folder, &format!("{damage} && {change} && cd app && $0 build run"))
            .failure()
            .contains("but the manifest pins")
    );
}

#[test]
fn an_archive_that_escapes_or_is_absurd_is_refused() {
    let folder = workspace();
    let faults = [
        ("tar czPf bad.tgz greet/../greet/../../$(basename $PWD)/greet/src", "leaves the package"),
        ("tar czPf bad.tgz \"$PWD/greet\"", "leaves the package"),
        ("ln -s ../../app/cerune.toml greet/link && tar czf bad.tgz greet && rm greet/link", "leaves the package"),
        ("truncate -s 300M greet/zeros && tar cf - greet/zeros | head -c 20000 | gzip > bad.tgz", "at most 256 MiB"),
    ];
    for (make, message) in faults {
        let stderr = shell(&folder, &format!("({make}) 2>/dev/null; $0 fetch bad.tgz")).failure();
        assert!(stderr.contains(message), "{make}: {stderr}");
    }
    assert_eq!(folder.join("cache/packages").read_dir().unwrap().count(), 0);
}

#[test]
fn an_import_cannot_leave_its_package() {
    let folder = workspace();
    folder.write("greet/src/lib.ceru", "import \"../../app/src/lib.ceru\" as outside; pub const WORD: i64 = 1;");
    assert!(
        shell(&folder, "cd app && echo 'greet = { path = \"../greet\" }' >> cerune.toml && $0 build")
            .failure()
            .contains("leaves the package")
    );
}

#[test]
fn a_packages_c_goes_to_what_can_use_it() {
    let folder = Folder::with_main("import \"pkg:k\" as k; print(k::get()); test \"k\" { assert(k::get() == 7); }");
    folder.write("k/cerune.toml", "[package]\nname = \"k\"\nc_sources = [\"k.c\"]");
    folder.write("k/k.c", "int k(void) { return 7; }");
    folder.write("k/lib.ceru", "extern fn k() -> i32; pub fn get() -> i32 { return k(); }");
    folder.write("web.ceru", "export fn one() -> i32 { return 1; }");
    folder.write(
        "cerune.toml",
        "[package]\nname = \"app\"\n[dependencies]\nk = { path = \"k\" }\n[[executable]]\nname = \"app\"\nentry = \"main.ceru\"\n\
         [[library]]\nname = \"web\"\nentry = \"web.ceru\"\ntarget = \"wasm32-wasip1\"",
    );
    let line = "$0 build -g && $0 build test && $0 test main.ceru --via native && $0 run-native main.ceru && $0 run-native main.ceru k/k.c";
    assert_eq!(folder.shell(line).success(), "1 passed, 0 failed\n1 passed, 0 failed\n7\n7\n");
    folder.write("web.ceru", "import \"pkg:k\" as k; export fn one() -> i32 { return k::get(); }");
    assert!(folder.cerune(&["build"]).failure().contains("web.wasm uses the package `k`"));
    assert_eq!(folder.cerune(&["build", "run"]).success(), "7\n");
}
