//! `cerune test`.

use crate::support::Folder;

fn project() -> Folder {
    let folder = Folder::with_main(
        "import \"lib.ceru\" as lib; import \"std:text\" as text;\n\
         test \"adds\" { print(\"quiet\"); assert(lib::twice(2) == 4); }\n\
         test \"is wrong\" { print(\"context\"); assert(lib::twice(2) == 5); }\n\
         print(\"the program\");",
    );
    folder.write(
        "lib.ceru",
        "pub fn twice(n: i64) -> i64 { return 2 * n; }\ntest \"zero adds\" { assert(twice(0) == 0); }",
    );
    folder
}

#[test]
fn a_failure_shows_its_place_and_output_and_spares_the_rest() {
    for route in ["run", "run-mir", "native"] {
        let ran = project().cerune(&["test", "main.ceru", "--via", route]);
        assert_eq!(ran.status, 1, "{route}: {}", ran.stderr);
        assert!(ran.stdout.ends_with("2 passed, 1 failed\n"), "{route}: {}", ran.stdout);
        for shown in ["is wrong", "context", "main.ceru:3:", "left: 4", "right: 5"] {
            assert!(ran.stdout.contains(shown), "{route}: {shown}: {}", ran.stdout);
        }
        assert!(!ran.stdout.contains("quiet\n") && !ran.stdout.contains("the program"), "{route}: {}", ran.stdout);
    }
}

#[test]
fn a_filter_picks_tests_by_name() {
    assert_eq!(project().cerune(&["test", "main.ceru", "--filter", "adds"]).success(), "2 passed, 0 failed\n");
}

#[test]
fn each_passed_test_has_its_heap_stats() {
    for route in ["run", "native"] {
        let ran = project().cerune(&["test", "main.ceru", "--heap-stats", "--via", route]);
        assert_eq!(ran.stderr.matches("cerune: heap-v1 ").count(), 2, "{route}: {}", ran.stderr);
    }
}

#[test]
fn a_test_that_cannot_be_linked_fails_alone() {
    let folder = Folder::with_main("extern fn nowhere() -> void; test \"a\" { nowhere(); } test \"b\" {}");
    let shown = folder.cerune(&["test", "main.ceru", "--via", "native"]).stdout;
    assert!(shown.contains("nothing defines `nowhere`") && shown.ends_with("1 passed, 1 failed\n"), "{shown}");
}
