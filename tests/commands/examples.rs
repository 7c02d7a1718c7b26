//! The examples that say what they print.

use crate::support::{Folder, repository};

#[test]
fn small_examples_print_what_their_comments_say() {
    for name in ["hello", "ir_execution", "ir_stages/control_flow"] {
        let path = repository(&format!("examples/{name}.ceru"));
        let text = std::fs::read_to_string(&path).unwrap();
        let expected: String =
            text.lines().filter_map(|line| line.split_once("//> ")).flat_map(|(_, line)| [line, "\n"]).collect();
        for command in ["run", "run-ir", "run-mir", "run-native"] {
            assert_eq!(
                Folder::new().cerune(&[command, path.to_str().unwrap()]).success(),
                expected,
                "{command} {name}"
            );
        }
    }
}
