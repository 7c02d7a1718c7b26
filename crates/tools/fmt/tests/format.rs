//! The formatter keeps a program and its comments, and settles in one run.

#[path = "../../../front/syntax/tests/corpus/mod.rs"]
mod corpus;

use cerune_base::FileId;
use cerune_fmt::{LetStyle, format};
use cerune_syntax::{Parser, Source, TokenKind, print_ast};

/// The tree with no positions, and the text of each comment.
fn meaning(text: &str) -> (Vec<String>, Vec<String>) {
    let mut parser = Parser::default();
    let ast = parser.parse(Source::whole(FileId(0), text));
    assert_eq!(ast.diagnostics, [], "in:\n{text}");
    let outline = print_ast(ast, text);
    let tree = outline.lines().map(|line| line.rsplit_once("  @").map_or(line, |(node, _)| node).to_owned());
    (tree.collect(), ast.comments.iter().map(|comment| text[comment.span.range()].replace("\r\n", "\n")).collect())
}

fn formatted(text: &str, lets: LetStyle) -> String {
    let once = format(FileId(0), text, lets).unwrap_or_else(|errors| panic!("{errors:?} in:\n{text}"));
    assert!(meaning(&once) == meaning(text), "changed:\n{text}\nto:\n{once}");
    let twice = format(FileId(0), &once, lets).unwrap();
    assert!(twice == once, "unsettled:\n{text}\nthen:\n{once}\nthen:\n{twice}");
    once
}

fn valid_programs() -> Vec<String> {
    let texts = corpus::programs().into_iter().map(|(_, text)| text);
    texts.filter(|text| format(FileId(0), text, LetStyle::Preserve).is_ok()).collect()
}

/// `text` with what `filler` gives before each token that is not inside an f-string.
fn respaced(text: &str, mut filler: impl FnMut(usize) -> &'static str) -> String {
    let mut parser = Parser::default();
    let (mut out, mut copied, mut format_depth) = (String::new(), 0, 0);
    for (index, token) in parser.parse(Source::whole(FileId(0), text)).tokens.iter().enumerate() {
        if format_depth == 0 {
            out.push_str(&text[copied..token.span.start as usize]);
            // The space keeps a comment from fusing with a `/` before it.
            out.extend([" ", filler(index)]);
            copied = token.span.start as usize;
        }
        format_depth += i32::from(token.kind == TokenKind::FormatStart) - i32::from(token.kind == TokenKind::FormatEnd);
    }
    out
}

fn layouts() -> Vec<(String, String)> {
    let all = include_str!("layout.txt").replace("\r\n", "\n");
    let pairs = all.split("#####\n").map(|case| case.split_once("=====\n").unwrap());
    pairs.map(|(before, after)| (before.into(), after.into())).collect()
}

#[test]
fn layout_is_as_documented() {
    for (before, after) in layouts() {
        for text in [before.replace('\n', "\r\n"), before.trim_end().to_owned(), before] {
            let actual = formatted(&text, LetStyle::Preserve);
            assert!(actual == after, "expected:\n{after}\nfound:\n{actual}");
        }
    }
    assert_eq!(formatted(" \n\n", LetStyle::Preserve), "");
    assert_eq!(formatted("\u{feff}\n\nx:=1 .y;", LetStyle::Preserve), "\u{feff}x: = 1 .y;\n");
}

#[test]
fn let_is_shown_or_hidden() {
    let hidden = "let: = 1;\nmut a: = let;\nfor (mut i: = 0; i < a; i += 1) {}\nfor (i: i64, v: in b) {}\n";
    let shown =
        "let let: = 1;\nlet mut a: = let;\nfor (let mut i: = 0; i < a; i += 1) {}\nfor (let i: i64, let v: in b) {}\n";
    assert_eq!(formatted(hidden, LetStyle::Show), shown);
    assert_eq!(formatted(shown, LetStyle::Hide), hidden);
    assert_eq!(formatted(shown, LetStyle::Preserve), shown);
}

#[test]
fn every_program_in_the_repository_is_kept() {
    for (index, text) in valid_programs().iter().enumerate() {
        formatted(text, LetStyle::ALL[index % LetStyle::ALL.len()]);
    }
}

const FILLERS: &[&str] = &[
    "//\n",
    "\n// c\n",
    "/**/",
    "\n/* c */",
    "/* c */\n",
    "\n\n",
    "/* a\n  b */",
    "\n\n/* c */ /// d\n\n",
    "\n",
    "/* a comment that is long enough to push whatever follows it on its line past the last column of all */",
];

#[test]
fn a_comment_between_any_two_tokens_is_kept() {
    for (text, _) in layouts() {
        let mut tokens = 0;
        respaced(&text, |index| {
            tokens = index;
            ""
        });
        for (place, filler) in (0..=tokens).flat_map(|place| FILLERS.iter().map(move |&filler| (place, filler))) {
            formatted(&respaced(&text, |index| if index == place { filler } else { "" }), LetStyle::Preserve);
        }
    }
}

#[test]
fn random_comments_and_line_breaks_are_kept() {
    let programs: Vec<_> = valid_programs().into_iter().filter(|text| text.len() < 2000).collect();
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..std::env::var("CERUNE_TEST_ROUNDS").map_or(1000, |rounds| rounds.parse().unwrap()) {
        let (text, rarity) = (&programs[random.usize(..programs.len())], random.usize(1..20));
        let text = respaced(text, |_| FILLERS.get(random.usize(..rarity * FILLERS.len())).unwrap_or(&""));
        formatted(&text, LetStyle::ALL[random.usize(..LetStyle::ALL.len())]);
    }
}

#[test]
fn a_long_file_is_formatted_in_pieces_as_it_would_be_whole() {
    for (between, kept) in [("", ""), ("\n\n", "\n"), ("// c\n", "// c\n"), ("\n/* c */ ", "\n/* c */ ")] {
        let text = vec!["fn f()->void{g();\n}\n"; 5000].join(between) + "\n\n";
        assert!(formatted(&text, LetStyle::Preserve) == vec!["fn f() -> void {\n    g();\n}\n"; 5000].join(kept));
    }
}

#[test]
fn long_chains_take_a_line_for_each_link() {
    let lines = |text: String| format(FileId(0), &text, LetStyle::Preserve).map(|out| out.lines().count());
    assert_eq!(lines(format!("x: = first{};", " || a.f(1, 2).g() && b".repeat(50_000))), Ok(50_001));
    assert_eq!(lines(format!("x: = first{};", ".map(fn(a) => a)".repeat(990)).repeat(10)), Ok(9910));
    let errors = lines(format!("x: = first{};", ".f()".repeat(10_000))).unwrap_err();
    assert!(errors[0].message.contains("nesting"));
}

#[test]
fn a_syntax_error_is_reported() {
    assert_eq!(format(FileId(0), "print(1)", LetStyle::Preserve).unwrap_err().len(), 1);
}
