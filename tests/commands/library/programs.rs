//! The larger programs in `examples/`.

use super::{both_libraries, program};
use crate::support::{Folder, Ran, repository, run_with_input};

/// Runs an example on each route, which must agree, and gives the folder and the outcome.
fn example(name: &str, words: &[&str], input: &str) -> (Folder, Ran) {
    let folder = Folder::with_main(std::fs::read(repository(&format!("examples/{name}.ceru"))).unwrap());
    let mut runs =
        both_libraries().map(|route| run_with_input(program(route, &folder, &[]).args(words), input.as_bytes()));
    let first = runs.next().unwrap();
    runs.for_each(|other| assert_eq!(other, first));
    (folder, first)
}

#[test]
fn word_frequency_ranks_words() {
    let input = "The café isn't the CAFÉ,\nbut the Café; isn't it?";
    assert_eq!(example("word_frequency", &["3"], input).1.success(), "      3 the\n      2 café\n      2 isn't\n");
    assert_eq!(example("word_frequency", &["many"], "").1.failure(), "error: `many` is not a number of words\n");
}

#[test]
fn json_format_indents_as_serde_does() {
    let value = serde_json::json!({"a": [1, -2.5e-20, [], {}, null], "é\n\u{1}": {"b": true, "c": [[false, "\\\""]]}});
    assert_eq!(example("json_format", &[], &value.to_string()).1.success(), format!("{value:#}\n"));
    for (input, fault) in
        [("[1,]", "a value at 1:4"), ("01", "the end at 1:2"), (&"[".repeat(9999), "less nesting at 1:502")]
    {
        assert_eq!(example("json_format", &[], input).1.failure(), format!("error: expected {fault}\n"));
    }
}

#[test]
fn derivative_follows_the_product_rule() {
    let table = "f(x)      1.00    0.00    0.62   16.00    x * x * (x + 2)\n\
                 f'(x)    -1.00    0.00    2.75   20.00    2 * x * (x + 2) + x * x\n";
    assert_eq!(example("derivative", &["x*x * (x + 2)"], "").1.success(), table);
    assert_eq!(example("derivative", &["(x"], "").1.failure(), "error: expected `)`, found the end\n");
}

#[test]
fn the_adventure_can_be_won() {
    let moves = "n\nup\nw\ntake candle\nd\ntake key\ntake oil\ni\nu\ne\ngo up\nlight lamp\n";
    let story = example("adventure", &[], moves).1.success();
    assert!(
        story.contains("> The lighthouse is locked.\n") && story.contains("You carry: candle, key, oil."),
        "{story}"
    );
    assert!(story.ends_with("You win!\n"), "{story}");
}

#[test]
fn the_ray_tracer_writes_a_bitmap() {
    let (folder, ran) = example("ray_tracer", &["out.bmp", "32"], "");
    let image = folder.read("root/out.bmp");
    assert_eq!((ran.success(), &image[..2]), (format!("wrote {} bytes\n", 54 + 32 * 18 * 3), &b"BM"[..]));
    let pixels = image[54..].as_chunks::<3>().0;
    let is_sky = |[blue, _, red]: &[u8; 3]| blue > red;
    assert!(pixels[32 * 17..].iter().all(is_sky) && pixels.iter().any(|[blue, _, red]| red / 2 > *blue));
}

#[test]
fn the_report_groups_and_aligns() {
    let sales = "\u{FEFF}region,amount\r\n\"Zürich, \"\"Nord\"\"\",10\r\n\r\nBern,2.5\r\nBern,1000\r\n\"two\nlines\",1";
    let table = "region          rows   amount    mean\n\
                 Bern               2  1002.50  501.25\n\
                 Zürich, \"Nord\"     1    10.00   10.00\n";
    assert_eq!(example("report", &["--by", "region", "--sum", "amount", "--top", "2"], sales).1.success(), table);
    let missing = example("report", &["--by", "town", "--sum", "amount"], sales).1.failure();
    assert_eq!(missing, "error: no column `town` among region, amount\n");
}

#[cfg(unix)]
#[test]
fn make_compiles_only_what_changed() {
    for route in both_libraries() {
        let folder = Folder::with_main(std::fs::read(repository("examples/make.ceru")).unwrap());
        folder.write("root/src/main.c", "int five(void); int main(void) { return five(); }");
        folder.write("root/src/deep/five.c", "int five(void) { return 5; }");
        let mut command = program(route, &folder, &["--allow-env=CC", "--allow-run=cc"]);
        command.args(["src", "out"]).env_remove("CC");
        let mut make = || run_with_input(&mut command, b"");
        assert_eq!(make().success(), "making out/deep/five.c.o\nmaking out/main.c.o\nmaking out/program\n");
        assert_eq!(folder.start("root/out/program", &[]).status, 5);
        assert_eq!(make().success(), "out/program is up to date\n");
        std::fs::remove_file(folder.join("root/out/main.c.o")).unwrap();
        folder.write("root/src/main.c", "broken");
        assert!(make().failure().ends_with("error: cc failed to make out/main.c.o\n"), "{route}");
    }
}
