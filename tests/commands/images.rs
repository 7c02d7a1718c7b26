//! `run-vm`, `emit-bytecode`, `build-image` and `run-image`.

use crate::support::Folder;

const STOPS: &str = "fn pick(a: [i64], i: i64) -> i64 { return a[i]; }\nprint(1);\nprint(pick([1, 2, 3], 7));\n";

fn built(text: &str) -> Folder {
    let folder = Folder::with_main(text);
    folder.cerune(&["build-image", "main.ceru", "-o", "main.core"]).success();
    std::fs::remove_file(folder.join("main.ceru")).unwrap();
    folder
}

#[test]
fn a_stop_under_the_vm_reads_as_under_run() {
    let too_deep = "fn down(n: i64) -> i64 { return down(n + 1); }\nprint(down(0));\n";
    let panics = "fn give_up() -> void { panic(f\"at {1}\"); }\nfn main() -> void { give_up(); }\n";
    let has_no_root = "import \"std:file\" as file;\nprint(file::exists(\"a\"));\n";
    for text in [STOPS, too_deep, panics, has_no_root] {
        let folder = Folder::with_main(text);
        for format in ["human", "json", "runtime-v1"] {
            let [by_hir, by_vm] = ["run", "run-vm"].map(|command| {
                let ran =
                    folder.cerune(&[command, "main.ceru", "--call-depth-limit", "3", "--diagnostic-format", format]);
                (ran.status, ran.stdout, ran.stderr)
            });
            assert_eq!((by_hir.0, &by_vm), (1, &by_hir));
        }
    }
}

#[test]
fn an_image_needs_no_source() {
    let folder = built("import \"std:env\" as env;\nprint(env::args());\n");
    assert_eq!(folder.cerune(&["run-image", "main.core", "--", "a", "é"]).success(), "[\"a\", \"é\"]\n");
    let ran = built(STOPS).cerune(&["run-image", "main.core"]);
    assert_eq!((ran.status, &*ran.stdout), (1, "1\n"));
    assert!(
        ran.stderr.contains("code=array-index-out-of-bounds") && ran.stderr.contains("main.ceru:1:43"),
        "{}",
        ran.stderr
    );
}

#[test]
fn an_image_does_not_depend_on_the_threads() {
    let folder = Folder::with_main(STOPS);
    let [one, two] = ["1", "2"].map(|threads| {
        folder.cerune(&["build-image", "main.ceru", "-o", "main.core", "-j", threads]).success();
        folder.read("main.core")
    });
    assert!(one == two);
}

#[test]
fn a_damaged_or_foreign_image_is_refused() {
    let folder = built(STOPS);
    let image = folder.read("main.core");
    for (at, cause) in [(0, "it is not a Cerune image"), (8, "format version 0"), (image.len() / 2, "checksum")] {
        let mut changed = image.clone();
        changed[at] ^= 2;
        folder.write("changed.core", changed);
        let error = folder.cerune(&["run-image", "changed.core"]).failure();
        assert!(error.starts_with("cerune: failed to run changed.core: ") && error.contains(cause), "{error}");
    }
}

#[test]
fn bytecode_calls_no_c() {
    let folder = Folder::with_main("extern fn abs(x: i32) -> i32;\nprint(abs(-1));\n");
    for command in [&["run-vm"][..], &["emit-bytecode"], &["build-image", "-o", "main.core"]] {
        let error = folder.cerune(&[command, &["main.ceru"]].concat()).failure();
        assert!(error.contains("`abs` is an `extern` function"), "{error}");
    }
}

#[test]
fn the_listing_gives_each_instruction_an_origin() {
    let listing = Folder::with_main(STOPS).cerune(&["emit-bytecode", "main.ceru"]).success();
    assert!(listing.starts_with("; Cerune bytecode v1\n") && listing.contains("check_index r1, r2"), "{listing}");
    let mut instructions = listing.lines().filter(|line| line.starts_with("  "));
    assert!(instructions.all(|line| line.contains("; hir=#") || line.contains("; synthetic=")));
}
