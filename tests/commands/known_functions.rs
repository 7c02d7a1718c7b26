//! What `specialize` leaves of function values, and how far its copies may grow.

use crate::support::Folder;

fn optimized(source: &str, passes: &[&str]) -> String {
    Folder::with_main(source).cerune(&[&["emit-pir", "main.ceru"], passes].concat()).success()
}

fn functions<'a>(listing: &'a str, name: &str) -> Vec<&'a str> {
    listing.split("\nfn @").filter(|function| function.trim_start_matches('"').starts_with(name)).collect()
}

const MANY_OF_ONE_TYPE: &str = "
    import \"std:env\" as env;
    fn twice(test: fn(string) -> bool, words: [string]) -> i64 { return words.count(test) + words.count(test); }
    words: = env::args();
    (least, first): = (words.len(), words[0]);
    is_long: = fn(word: string) => word.len() > least;
    print(words.count(is_long) + twice(fn(word) => word < first, words));
    print(words.all(fn(word) => word.len() != least) && is_long(first));
";

#[test]
fn known_closures_need_no_dispatcher_and_no_buffer() {
    let plain = optimized(MANY_OF_ONE_TYPE, &["--passes", "fold"]);
    assert!(plain.contains("glue::invoke") && plain.contains("{captures}"));
    let specialized = optimized(MANY_OF_ONE_TYPE, &["--passes", "specialize"]);
    assert!(!specialized.contains("glue::invoke") && !specialized.contains("{captures}"), "{specialized}");
    let copies = functions(&specialized, "std:array::count<string>[");
    assert_eq!(copies.len(), 2);
    assert!(copies.iter().all(|copy| !copy.contains("retain")), "the closures borrow each word");
    assert_eq!(functions(&optimized(MANY_OF_ONE_TYPE, &["-O"]), "main::fn"), [""; 0], "each is inlined");
}

#[test]
fn a_dispatcher_has_cases_only_for_stored_closures() {
    let source = format!("{MANY_OF_ONE_TYPE} print([fn(word: string) => word == first][least](first));");
    let listing = optimized(&source, &["--passes", "specialize"]);
    assert_eq!(functions(&listing, "glue::invoke")[0].matches(" call ").count(), 1);
}

#[test]
fn a_recursion_that_shuffles_its_closures_gets_few_copies() {
    let source = "
        type Step = fn(i64) -> i64;
        fn mix(a: Step, b: Step, c: Step, d: Step, n: i64) -> i64 {
            return if n == 0 { a(b(c(d(1)))) } else { mix(a, c, d, b, n - 1) + mix(a, d, fn(x) => x, c, n - 1) };
        }
        print(mix(fn(x) => x + 1, fn(x) => x + 2, fn(x) => x + 3, fn(x) => x + 4, 3));
    ";
    assert_eq!(functions(&optimized(source, &["--passes", "specialize"]), "mix[").len(), 1);
}

#[test]
fn walking_a_tree_that_is_kept_counts_no_branch() {
    let source = "
        enum Tree { Leaf { text: string }, Both { left: Tree, right: Tree } }
        fn joined(tree: Tree) -> string {
            return match tree { Tree::Leaf(text) => text, Tree::Both(left, right) => joined(left) + joined(right) };
        }
        tree: = Tree::Both(Tree::Leaf(f\"{1}\"), Tree::Leaf(f\"{2}\"));
        for (_: in 0..2) { print(joined(tree)); }
    ";
    let frees_branches = |passes| functions(&optimized(source, &["--passes", passes]), "joined")[0].contains("<Tree>");
    assert!(frees_branches("fold") && !frees_branches("specialize"));
}
