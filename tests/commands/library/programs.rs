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
