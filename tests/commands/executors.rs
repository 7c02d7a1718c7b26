//! What the HIR and MIR executors promise beyond a program's output.

use crate::support::Folder;

const EXECUTORS: [&str; 2] = ["run", "run-mir"];

fn outputs(text: &str, flags: &[&str]) -> [String; 2] {
    let folder = Folder::with_main(text);
    EXECUTORS.map(|executor| folder.cerune(&[&[executor, "main.ceru"], flags].concat()).success())
}

fn stops(text: &str, flags: &[&str]) -> [String; 2] {
    let folder = Folder::with_main(text);
    EXECUTORS.map(|executor| folder.cerune(&[&[executor, "main.ceru"], flags].concat()).failure())
}

#[test]
fn a_hundred_thousand_frames_fit() {
    let text = "fn down(n: i64, inout seen: i64, label: string) -> [string; 2] {
            if n == 0 { return [label, \"end\"]; }
            seen += 1;
            return down(n - 1, &seen, label + \"\");
        }
        mut seen: = 0;
        print(down(100_000, &seen, \"start\"));
        print(seen);";
    assert_eq!(outputs(text, &[]), ["[\"start\", \"end\"]\n100000\n"; 2]);
}

#[test]
fn a_value_nested_very_deep_is_compared_hashed_and_printed() {
    let text = "import \"std:map\" as map;
        type Node { next: [Node] }
        fn chain() -> Node {
            mut head: = Node { next: [] };
            for (i: in 0..200_000) { head = Node { next: [head] }; }
            return head;
        }
        mut seen: map::Map<Node, bool> = map::new();
        map::insert(&seen, chain(), true);
        print(map::contains(seen, chain()));
        print(byte_len(f\"{chain()}\"));";
    assert_eq!(outputs(text, &[]), [format!("true\n{}\n", 200_001 * "{next: []}".len()).as_str(); 2]);
}

#[test]
fn an_absurd_allocation_is_a_stop() {
    for (count, code) in [("1 << 55", "allocation-failed"), ("1 << 62", "allocation-size-overflow")] {
        for message in stops(&format!("print(array_len(array_repeat(0, {count})));"), &[]) {
            assert!(message.contains(code), "{message}");
        }
    }
}

#[test]
fn a_stop_shows_its_operands_and_every_call() {
    let text = "fn pick(values: [i64], at: i64) -> i64 { return values[at]; }
fn second(values: [i64]) -> i64 { return pick(values, 7); }
fn main() -> void { print(second([1, 2, 3])); }";
    let [from_hir, from_mir] = stops(text, &[]);
    for part in ["index 7, length 3", "pick", "second", "main.ceru:2:42", "main.ceru:3:27"] {
        assert!(from_hir.contains(part), "no `{part}` in\n{from_hir}");
    }
    assert_eq!(from_hir, from_mir);
    // Counted calls are never prepared in place.
    assert_eq!(stops(text, &["--call-depth-limit", "9"])[0], from_hir);
}

#[test]
fn a_failed_assertion_shows_both_sides() {
    for message in stops("assert([\"a\", \"b\"] == [\"a\", f\"{1.5}\"], \"lists differ\");", &[]) {
        assert!(
            ["[\"a\", \"b\"]", "[\"a\", \"1.5\"]", "lists differ"].iter().all(|part| message.contains(part)),
            "{message}"
        );
    }
}

#[test]
fn a_large_frame_is_called_again_and_again() {
    let text = "fn sum(n: i64) -> i64 { page: = [n; 100_000]; return page[n] + page[99_999]; }
        mut total: = 0;
        for (n: in 0..20) { total += sum(n); }
        print(total);";
    assert_eq!(outputs(text, &[]), ["380\n"; 2]);
}

#[test]
fn a_failed_assertion_reads_the_same_in_bytecode() {
    for arguments in ["1 == 2", r#""a" == "b", "they differ""#, r#"false, "left: alone""#] {
        let folder = Folder::with_main(format!("assert({arguments});"));
        let [hir, bytecode] = ["run", "run-vm"].map(|executor| folder.cerune(&[executor, "main.ceru"]).failure());
        assert!(hir.contains("assertion-failed"), "{hir}");
        assert_eq!(hir, bytecode);
    }
}
